#include "aggregator/lanes.h"

#include "common/clock.h"

enum { PARK_MS = 2000, MOST_PER_PROBE = 50 };

typedef struct {
    GQueue waiting;
    Backoff backoff;
    bool probing;
} Lane;

struct Lanes {
    LanesPlan plan;
    unsigned in_flight[2]; // ordinary requests, and probes
    GQueue parked;         // by `due_ms`
    Lane lanes[];
};

Lanes *lanes_new(LanesPlan plan) {
    Lanes *lanes = g_malloc0(sizeof(Lanes) + plan.index_count * sizeof(Lane));
    lanes->plan = plan;
    return lanes;
}

void lanes_free(Lanes *lanes) {
    g_free(lanes);
}

void lanes_append(Lanes *lanes, Pending *pending) {
    g_queue_push_tail_link(&lanes->lanes[pending->index].waiting, &pending->link);
}

void lanes_return(Lanes *lanes, Pending *pending) {
    pending->due_ms = 0;
    g_queue_push_head_link(&lanes->lanes[pending->index].waiting, &pending->link);
}

void lanes_park(Lanes *lanes, Pending *pending, int64_t now_ms) {
    pending->due_ms = now_ms + PARK_MS;
    g_queue_push_tail_link(&lanes->parked, &pending->link);
}

static const Pending *first_of(const GQueue *queue) {
    return queue->head ? queue->head->data : NULL;
}

static BulkKind next_kind(const Pending *pending) {
    return pending->must_read ? BULK_READ : BULK_WRITE;
}

static bool is_failing(const Lane *lane) {
    return lane->backoff.failures > 0;
}

// When the lane wants a request; INT64_MAX if it is empty or there is no room for one.
static int64_t due_ms(const Lanes *lanes, const Lane *lane) {
    const Pending *first = first_of(&lane->waiting);
    if (!first || lane->probing || lanes->in_flight[is_failing(lane)] >= lanes->plan.most_requests)
        return INT64_MAX;
    return is_failing(lane) ? lane->backoff.until_ms : first->due_ms;
}

// The lane that has been due for longest, of those that can add to the batch.
static Lane *choose(Lanes *lanes, const BatchLimits *limits, const Batch *batch) {
    Lane *chosen = NULL;
    int64_t earliest_ms = INT64_MAX;
    for (Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->plan.index_count; lane++) {
        int64_t lane_ms = due_ms(lanes, lane);
        if (lane_ms >= earliest_ms ||
            (lane_ms > limits->now_ms && (is_failing(lane) || !limits->hurry)))
            continue;
        if (batch && (is_failing(lane) || next_kind(first_of(&lane->waiting)) != batch->kind))
            continue;
        chosen = lane;
        earliest_ms = lane_ms;
    }
    return chosen;
}

// Returns whether the batch has room left.
static bool fill(Batch *batch, Lane *lane, BatchLimits *limits) {
    for (const Pending *next;
         (next = first_of(&lane->waiting)) && next_kind(next) == batch->kind;) {
        if (next->due_ms > limits->now_ms && !limits->hurry && !batch->probe)
            break;
        g_ptr_array_add(batch->operations, g_queue_pop_head_link(&lane->waiting)->data);
        limits->most_bytes -= MIN(limits->most_bytes, state_size(next->state));
        if (limits->most_bytes == 0 || batch->operations->len >= limits->most_operations)
            return false;
    }
    return true;
}

bool lanes_take(Lanes *lanes, BatchLimits limits, Batch *batch) {
    while (first_of(&lanes->parked) && first_of(&lanes->parked)->due_ms <= limits.now_ms)
        lanes_append(lanes, g_queue_pop_head_link(&lanes->parked)->data);

    Lane *lane = choose(lanes, &limits, NULL);
    if (!lane)
        return false;
    *batch = (Batch){next_kind(first_of(&lane->waiting)), is_failing(lane), g_ptr_array_new(),
                     (unsigned)(lane - lanes->lanes)};
    if (batch->probe) {
        lane->probing = true;
        limits.most_operations = MIN(limits.most_operations, MOST_PER_PROBE);
    }
    while (lane && fill(batch, lane, &limits) && !batch->probe)
        lane = choose(lanes, &limits, batch);
    lanes->in_flight[batch->probe]++;
    return true;
}

bool lanes_conclude(Lanes *lanes, const Batch *batch, const bool *failed, int64_t now_ms) {
    lanes->in_flight[batch->probe]--;
    // Requests that were in flight together count as one failure.
    for (unsigned i = 0; i < lanes->plan.index_count; i++)
        if (failed[i] && (batch->probe || !is_failing(&lanes->lanes[i])))
            backoff_fail(&lanes->lanes[i].backoff, now_ms, lanes->plan.random);
    if (!batch->probe)
        return false;
    Lane *lane = &lanes->lanes[batch->probed_index];
    lane->probing = false;
    if (!failed[batch->probed_index])
        lane->backoff = (Backoff){0};
    return !is_failing(lane);
}

int64_t lanes_next_due_ms(const Lanes *lanes) {
    int64_t earliest_ms = first_of(&lanes->parked) ? first_of(&lanes->parked)->due_ms : INT64_MAX;
    for (const Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->plan.index_count; lane++)
        earliest_ms = MIN(earliest_ms, due_ms(lanes, lane));
    return earliest_ms;
}
