// The write path: records go in, and each is finished once it is in a document or a dead letter.
//
// It does no I/O and reads no clock. It speaks through ports and is told the time, so the
// daemon and the simulation drive the very same code. One thread calls it.
#pragma once

#include "aggregator/pipeline/cache.h"
#include "aggregator/pipeline/intake.h"
#include "aggregator/pipeline/outbox.h"
#include "common/metrics.h"

typedef struct {
    void *context;
    // Starts a request. Answer later, never from within this call, with pipeline_replied.
    void (*send)(void *context, const HttpRequest *request, void *ticket);
} EnginePort;

// Everything that it points to outlives the pipeline.
typedef struct {
    const Settings *settings;
    const Generation *generation;
    bool loading;       // it is not live, and is written through its load aliases
    size_t spool_bytes; // for late records (spool.h); with any, mind pipeline_must_rewind
    const Priorities *priorities;
    Decoder *decoder;
    GRand *random;
    Log *log;
    Metrics *metrics; // may be NULL; it gets those that have labels, and the counters have the rest
    EnginePort engine;
    CachePort cache;
    TopicPort letters;
    TopicPort changes; // all zeros for none
} PipelinePlan;

typedef struct Pipeline Pipeline;

Pipeline *pipeline_new(const PipelinePlan *plan);

// Abandons its unfinished records. The ports must not answer after this.
void pipeline_free(Pipeline *pipeline);

// From now on it writes no operation that is past the horizon. The exclusions outlive it.
void pipeline_set_horizon(Pipeline *pipeline, const Exclusions *exclusions);

// Takes a record that an offset tracker has admitted. If it must wait for its schema, the pipeline
// is full until a step has read it.
void pipeline_take(Pipeline *pipeline, Record *record, int64_t now_ms);

// The same for RECORD_CLAIMS, which the caller has read into `state`.
void pipeline_take_state(Pipeline *pipeline, Record *record, OperationKey key, State *state,
                         int64_t now_ms);

// Sends what is due, or with `flush` all that can be sent. Returns when more will fall due.
int64_t pipeline_step(Pipeline *pipeline, int64_t now_ms, bool flush);

void pipeline_replied(void *ticket, const HttpReply *reply, int64_t now_ms);

// What Redis knows to be stored and published is not written again. But it is finished only when
// a description of the live generation, asked for since then, still shows the same seal. The first
// says whether one is wanted now; give it any that is at hand.
bool pipeline_wants_confirming(const Pipeline *pipeline, int64_t now_ms, bool flush);
void pipeline_confirm(Pipeline *pipeline, const Generation *live, int64_t now_ms);

// How many events wait in its spool.
size_t pipeline_spooled(const Pipeline *pipeline);

// Whether a spooled event is refused or stuck. Its record must then be read again, by a pipeline
// that does not spool, to become a dead letter or to hold back only its own partition.
bool pipeline_must_rewind(const Pipeline *pipeline);

// For how long it holds records on purpose at present.
int64_t pipeline_longest_wait_ms(const Pipeline *pipeline, int64_t now_ms);

// While it is full, give it no more records.
bool pipeline_is_full(const Pipeline *pipeline);

// Whether all that it has read is finished. A record that waits for its schema is not read yet.
bool pipeline_is_empty(const Pipeline *pipeline);

// Fails once the engine has rejected a run of different documents. A valid event always fits
// opfeed's mapping, so the mapping is another, and no record is to blame. Fails too if a record
// waits for a schema that the settings give no way to get.
bool pipeline_check(const Pipeline *pipeline, GError **error);

// The set of the warnings (event.h) that its events have raised. It only grows, up to a bound.
GHashTable *pipeline_warnings(const Pipeline *pipeline);

const PipelineCounters *pipeline_counters(const Pipeline *pipeline);
