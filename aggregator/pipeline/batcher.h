// Decides which operations go into the next request. No I/O, and no clock of its own.
//
// Each index has a queue. A request takes runs from the queues with the oldest operations, so
// offsets move with every reply, and the engine has several shards to work on but no tiny batch for
// any. An index that fails is backed off and then tried alone, so it holds up no other.
#pragma once

#include "aggregator/pipeline/pending.h"

typedef struct Batcher Batcher;

typedef struct {
    BulkKind kind;
    bool probe;            // it tries a failing index
    GPtrArray *operations; // in flight, so in no queue
    unsigned probed_index;
    bool heavy; // it was filled by its bytes
} Batch;

// `most_probes` does not shrink with the other requests: probes that hang must leave room for an
// index that would answer.
Batcher *batcher_new(unsigned index_count, unsigned most_probes, GRand *random);
void batcher_free(Batcher *batcher);

// At the back of its queue, until its `due_ms`.
void batcher_append(Batcher *batcher, Pending *pending);

// At the front of its queue, for an operation that has waited already.
void batcher_return(Batcher *batcher, Pending *pending);

// Out of its queue for a while, for an operation whose trouble is its own and not its index's.
void batcher_park(Batcher *batcher, Pending *pending, int64_t now_ms);

typedef struct {
    int64_t now_ms;
    bool hurry;             // do not wait for operations to fall due
    unsigned most_requests; // to healthy indices
    size_t most_operations;
    size_t most_bytes; // as estimated from the states
} BatchLimits;

// Starts a batch, if there is work that is due and room for another request.
bool batcher_take(Batcher *batcher, BatchLimits limits, Batch *batch);

// Ends a batch. `failed` says, for each index, whether it failed any of the batch's operations.
// Returns whether that brought a failing index back.
bool batcher_conclude(Batcher *batcher, const Batch *batch, const bool *failed, int64_t now_ms);

// Ends a batch that needed no request, and so says nothing of its indices.
void batcher_cancel(Batcher *batcher, const Batch *batch);

// Whether no operation is in flight or in a queue. Some may be parked.
bool batcher_is_idle(const Batcher *batcher);

// Whether any index is.
bool batcher_is_failing(const Batcher *batcher);

// When batcher_take could next start a batch, if no reply comes first; INT64_MAX for never.
int64_t batcher_next_due_ms(const Batcher *batcher, unsigned most_requests);
