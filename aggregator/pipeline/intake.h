// The pipeline's first step: a record becomes events, or is refused, or waits for its schema.
//
// A record that is itself an event's JSON travels whole. Any other is split into a part for each
// event, which holds that event's claims: so no mapping runs twice, and none is trusted to repeat.
#pragma once

#include "aggregator/pipeline/counters.h"
#include "aggregator/pipeline/pending.h"
#include "common/log.h"
#include "common/metrics.h"

// A record with this header is history. A change that only such records caused says so.
#define PIPELINE_BACKFILL_HEADER "opfeed.backfill"

// Hands over a record, or a part of one, whose event gives `state`.
typedef void IntakeTake(void *context, Record *record, OperationKey key, State *state,
                        int64_t now_ms);

// Everything that it points to outlives the intake.
typedef struct {
    Decoder *decoder;
    Log *log;
    Metrics *metrics;
    PipelineCounters *counters;
    size_t *bytes; // as for offset_tracker_split
    void *context;
    IntakeTake *take;
    PendingRefuse *refuse;
} IntakePlan;

typedef struct Intake Intake;

Intake *intake_new(IntakePlan plan);

// Abandons a record that waits.
void intake_free(Intake *intake);

// While one waits, give it no other, and let it retry.
void intake_take(Intake *intake, Record *record, int64_t now_ms);
bool intake_is_waiting(const Intake *intake);
void intake_retry(Intake *intake, int64_t now_ms);

// Fails if waiting will not help.
bool intake_check(const Intake *intake, GError **error);

// The set of the warnings (event.h) that its events have raised. It only grows, up to a bound.
GHashTable *intake_warnings(const Intake *intake);
