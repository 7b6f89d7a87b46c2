#include "aggregator/pipeline/batcher.h"

#include "common/clock.h"

enum { PARK_MS = 2000, MOST_PER_PROBE = 50, RUN_LENGTH = 250 };

typedef struct {
    GQueue waiting;
    Backoff backoff;
    bool probing;
} IndexQueue;

struct Batcher {
    unsigned count, most_probes;
    GRand *random;
    uint64_t arrivals;
    unsigned in_flight[2]; // ordinary requests, and probes
    GQueue parked;         // by `due_ms`
    IndexQueue queues[];   // by index
};

Batcher *batcher_new(unsigned index_count, unsigned most_probes, GRand *random) {
    Batcher *batcher = g_malloc0(sizeof(Batcher) + index_count * sizeof(IndexQueue));
    batcher->count = index_count;
    batcher->most_probes = most_probes;
    batcher->random = random;
    return batcher;
}

void batcher_free(Batcher *batcher) {
    g_free(batcher);
}

void batcher_append(Batcher *batcher, Pending *pending) {
    g_assert(pending->index < batcher->count && !pending->in_flight);
    pending->arrival = batcher->arrivals++;
    g_queue_push_tail_link(&batcher->queues[pending->index].waiting, &pending->link);
}

void batcher_return(Batcher *batcher, Pending *pending) {
    g_assert(!pending->in_flight);
    pending->due_ms = 0;
    g_queue_push_head_link(&batcher->queues[pending->index].waiting, &pending->link);
}

void batcher_park(Batcher *batcher, Pending *pending, int64_t now_ms) {
    g_assert(!pending->in_flight);
    pending->due_ms = now_ms + PARK_MS;
    g_queue_push_tail_link(&batcher->parked, &pending->link);
}

static const Pending *first_of(const GQueue *list) {
    return list->head ? list->head->data : NULL;
}

static BulkKind next_kind(const Pending *pending) {
    return pending->must_read ? BULK_READ : BULK_WRITE;
}

static bool is_failing(const IndexQueue *queue) {
    return queue->backoff.failures > 0;
}

// When the queue wants a request; INT64_MAX if it is empty or there is no room for one.
static int64_t due_ms(const Batcher *batcher, const IndexQueue *queue, unsigned most_requests) {
    const Pending *first = first_of(&queue->waiting);
    unsigned most = is_failing(queue) ? batcher->most_probes : most_requests;
    if (!first || queue->probing || batcher->in_flight[is_failing(queue)] >= most)
        return INT64_MAX;
    return is_failing(queue) ? queue->backoff.until_ms : first->due_ms;
}

// Failing indices take turns, or those that stay down would always have the oldest operations.
static bool goes_before(const IndexQueue *a, const IndexQueue *b) {
    if (is_failing(a) && is_failing(b))
        return a->backoff.until_ms < b->backoff.until_ms;
    return first_of(&a->waiting)->arrival < first_of(&b->waiting)->arrival;
}

// Of the queues that are due and can add to the batch, the one that goes first.
static IndexQueue *choose(Batcher *batcher, const BatchLimits *limits, const Batch *batch) {
    IndexQueue *chosen = NULL;
    for (IndexQueue *queue = batcher->queues; queue < batcher->queues + batcher->count; queue++) {
        int64_t queue_ms = due_ms(batcher, queue, limits->most_requests);
        if (queue_ms == INT64_MAX ||
            (queue_ms > limits->now_ms && (is_failing(queue) || !limits->hurry)))
            continue;
        const Pending *first = first_of(&queue->waiting);
        if (batch && (is_failing(queue) || next_kind(first) != batch->kind))
            continue;
        if (!chosen || goes_before(queue, chosen))
            chosen = queue;
    }
    return chosen;
}

// Adds one run. Returns whether the batch has room left.
static bool fill(Batch *batch, IndexQueue *queue, BatchLimits *limits) {
    for (int left = RUN_LENGTH; left > 0; left--) {
        const Pending *next = first_of(&queue->waiting);
        if (!next || next_kind(next) != batch->kind ||
            (next->due_ms > limits->now_ms && !limits->hurry && !batch->probe))
            break;
        g_ptr_array_add(batch->operations, g_queue_pop_head_link(&queue->waiting)->data);
        limits->most_bytes -= MIN(limits->most_bytes, state_size(next->state));
        if (limits->most_bytes == 0 || batch->operations->len >= limits->most_operations)
            return false;
    }
    return true;
}

bool batcher_take(Batcher *batcher, BatchLimits limits, Batch *batch) {
    while (first_of(&batcher->parked) && first_of(&batcher->parked)->due_ms <= limits.now_ms)
        batcher_append(batcher, g_queue_pop_head_link(&batcher->parked)->data);

    IndexQueue *queue = choose(batcher, &limits, NULL);
    if (!queue)
        return false;
    *batch = (Batch){.kind = next_kind(first_of(&queue->waiting)),
                     .probe = is_failing(queue),
                     .operations = g_ptr_array_new(),
                     .probed_index = (unsigned)(queue - batcher->queues)};
    if (batch->probe) {
        queue->probing = true;
        limits.most_operations = MIN(limits.most_operations, MOST_PER_PROBE);
    }
    while (queue) {
        bool has_room = fill(batch, queue, &limits);
        if (!has_room || batch->probe)
            break;
        queue = choose(batcher, &limits, batch);
    }
    batch->heavy = limits.most_bytes == 0;
    batcher->in_flight[batch->probe]++;
    return true;
}

void batcher_cancel(Batcher *batcher, const Batch *batch) {
    g_assert(batcher->in_flight[batch->probe] > 0);
    batcher->in_flight[batch->probe]--;
    if (batch->probe)
        batcher->queues[batch->probed_index].probing = false;
}

bool batcher_is_idle(const Batcher *batcher) {
    for (unsigned i = 0; i < batcher->count; i++)
        if (batcher->queues[i].waiting.head)
            return false;
    return batcher->in_flight[false] + batcher->in_flight[true] == 0;
}

bool batcher_is_failing(const Batcher *batcher) {
    for (const IndexQueue *queue = batcher->queues; queue < batcher->queues + batcher->count;
         queue++)
        if (is_failing(queue) && (queue->waiting.head || queue->probing))
            return true;
    return false;
}

bool batcher_conclude(Batcher *batcher, const Batch *batch, const bool *failed, int64_t now_ms) {
    batcher_cancel(batcher, batch);
    // Requests that were in flight together count as one failure.
    for (unsigned i = 0; i < batcher->count; i++)
        if (failed[i] && (batch->probe || !is_failing(&batcher->queues[i])))
            backoff_fail(&batcher->queues[i].backoff, now_ms, batcher->random);
    if (!batch->probe)
        return false;
    IndexQueue *queue = &batcher->queues[batch->probed_index];
    if (!failed[batch->probed_index])
        queue->backoff = (Backoff){0};
    return !is_failing(queue);
}

int64_t batcher_next_due_ms(const Batcher *batcher, unsigned most_requests) {
    int64_t earliest_ms =
        first_of(&batcher->parked) ? first_of(&batcher->parked)->due_ms : INT64_MAX;
    for (const IndexQueue *queue = batcher->queues; queue < batcher->queues + batcher->count;
         queue++)
        earliest_ms = MIN(earliest_ms, due_ms(batcher, queue, most_requests));
    return earliest_ms;
}
