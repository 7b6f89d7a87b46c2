// The pipeline of one generation, wired to the real servers.
#pragma once

#include "aggregator/daemon/gaps.h"
#include "aggregator/daemon/notices.h"
#include "aggregator/pipeline/pipeline.h"
#include "common/monitor.h"

typedef struct Worker Worker;

// What it points to outlives the worker.
typedef struct {
    const Settings *settings;
    Decoder *decoder;
    Log *log;
    Monitor *monitor;
    Notices *notices;
    int64_t *spool_from_ms; // a worker that must rewind puts this off, for those that follow it
} WorkerPlan;

// Finds the live generation and joins its group. If it fails because the settings are not those on
// record, it sets `*differs`.
Worker *worker_open(WorkerPlan plan, bool *differs, GError **error);

// Commits what is finished and leaves the group. The rest stays in Kafka for the next reader.
void worker_close(Worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Worker, worker_close)

typedef enum { TURN_READ, TURN_FLUSH } TurnMode;

// Does what can be done now, then waits for more, for `wake_fd`, or for a fraction of a second.
bool worker_turn(Worker *worker, TurnMode mode, int wake_fd, GError **error);

// NULL, or why work can go on only in a new worker.
const char *worker_why_outdated(const Worker *worker);

bool worker_is_idle(const Worker *worker);
const Generation *worker_generation(const Worker *worker);
Gaps *worker_gaps(const Worker *worker);
