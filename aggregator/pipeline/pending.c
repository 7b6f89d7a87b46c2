#include "aggregator/pipeline/pending.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/pipeline/offset_tracker.h"

#include <string.h>

typedef struct {
    GList link;
    Record *record;
    const StateLimit *limit;
} OverLimit;

static size_t own_size(const Pending *pending) {
    return sizeof *pending + 2 * strlen(pending->id);
}

Pending *pending_new(char *id, const char *organization_id, unsigned index, size_t *total) {
    Pending *pending = g_new(Pending, 1);
    *pending = (Pending){.id = id,
                         .organization_id = g_strdup(organization_id),
                         .index = index,
                         .link.data = pending,
                         .total = total};
    *total += own_size(pending);
    return pending;
}

static Record *release(Pending *pending, Record *record) {
    g_assert(*pending->total >= record->footprint);
    *pending->total -= record->footprint;
    return record;
}

static void reset_state(Pending *pending, State *state) {
    *pending->total += state_size(state) - state_size(pending->state);
    state_unref(pending->state);
    pending->state = state_ref(state);
}

OperationKey pending_key(const Pending *pending) {
    return (OperationKey){pending->organization_id,
                          pending->id + strlen(pending->organization_id) + 1};
}

size_t pending_size(const Pending *pending) {
    size_t size = own_size(pending) + state_size(pending->state);
    for (const GList *held = pending->records.head; held; held = held->next)
        size += ((const Record *)held->data)->footprint;
    return size;
}

static const StateLimit *absorb(Pending *pending, State *other) {
    *pending->total -= state_size(pending->state);
    const StateLimit *limit = state_absorb(&pending->state, other);
    *pending->total += state_size(pending->state);
    return limit;
}

static void count_held_back(Pending *pending, const State *stored) {
    for (int tier = state_top_tier(stored) - 1; tier >= 0; tier--) {
        pending->held_back += pending->statuses[tier];
        pending->statuses[tier] = 0;
    }
}

void pending_add(Pending *pending, Record *record, State *incoming) {
    g_queue_push_tail_link(&pending->records, &record->held);
    *pending->total += record->footprint;
    int tier = state_top_tier(incoming);
    if (tier >= 0 && tier < state_top_tier(pending->state))
        pending->held_back++;
    else if (tier >= 0)
        pending->statuses[tier]++;
    if (pending->overflowed)
        return;
    const StateLimit *limit = absorb(pending, incoming);
    if (limit)
        pending->overflowed = pending->must_read = true;
}

static void recall_over_limit(Pending *pending) {
    while (pending->over_limit.tail) {
        g_autofree OverLimit *over = g_queue_pop_tail_link(&pending->over_limit)->data;
        g_queue_push_head_link(&pending->records, &over->record->held);
    }
}

GQueue pending_give_up(Pending *pending) {
    recall_over_limit(pending);
    for (const GList *held = pending->records.head; held; held = held->next)
        release(pending, held->data);
    GQueue records = pending->records;
    g_queue_init(&pending->records);
    return records;
}

void pending_free(Pending *pending) {
    for (GQueue records = pending_give_up(pending); records.head;)
        offset_tracker_abandon(g_queue_pop_head_link(&records)->data);
    reset_state(pending, NULL);
    *pending->total -= own_size(pending);
    g_free(pending->id);
    g_free(pending->organization_id);
    g_free(pending);
}

State *pending_read_again(const Record *record, Decoder *decoder) {
    if (record->kind == RECORD_CLAIMS)
        return claims_decode(record->value.data, record->value.size);
    const Decoded *decoded = decoder_read(decoder, record);
    g_assert(decoded->count == 1 && !decoded->objects); // any other was split into parts
    return state_ref(decoded->events->state);
}

// NULL if that would pass a limit.
static State *with_records(const Pending *pending, State *stored, Decoder *decoder) {
    g_autoptr(State) state = state_ref(stored);
    for (const GList *held = pending->records.head; held; held = held->next) {
        g_autoptr(State) incoming = pending_read_again(held->data, decoder);
        if (state_absorb(&state, incoming))
            return NULL;
    }
    return g_steal_pointer(&state);
}

bool pending_hear(Pending *pending, State *cached, Revision revision, Decoder *decoder) {
    if (revision_is_later(pending->revision, revision) || pending->overflowed ||
        pending->over_limit.head)
        return false;
    count_held_back(pending, cached);
    bool replaces = pending->has_stored && revision_is_later(revision, pending->revision);
    g_autoptr(State) merged =
        replaces ? with_records(pending, cached, decoder) : state_merge(pending->state, cached);
    if (!merged || state_limit_passed(merged))
        return false;
    reset_state(pending, merged);
    pending->revision = revision;
    pending->has_stored = true;
    return true;
}

// Only the document can say whose fault an overflow is. Claims that came from Redis are dropped
// here: their own daemons have not finished them, and will bring them again.
static void apply_singly(Pending *pending, State *stored, Decoder *decoder) {
    reset_state(pending, stored);
    recall_over_limit(pending);
    for (GList *held = pending->records.head, *next; held; held = next) {
        next = held->next;
        Record *record = held->data;
        g_autoptr(State) incoming = pending_read_again(record, decoder);
        const StateLimit *limit = absorb(pending, incoming);
        if (!limit)
            continue;
        OverLimit *over = g_new(OverLimit, 1);
        *over = (OverLimit){{.data = over}, record, limit};
        g_queue_unlink(&pending->records, held);
        g_queue_push_tail_link(&pending->over_limit, &over->link);
    }
}

void pending_adopt(Pending *pending, State *stored, Revision revision, Decoder *decoder) {
    count_held_back(pending, stored);
    bool merged = !pending->has_stored && !pending->overflowed && !pending->over_limit.head;
    if (merged)
        merged = !absorb(pending, stored);
    if (!merged)
        apply_singly(pending, stored, decoder);
    pending->revision = revision;
    pending->has_stored = stored != NULL;
    pending->overflowed = pending->must_read = false;
}

GQueue pending_acknowledge(Pending *pending, Revision revision, PendingRefuse *refuse_record,
                           void *context) {
    g_assert(pending->carried <= pending->records.length);
    pending->revision = revision;
    pending->has_stored = true;
    pending->held_back = 0;
    memset(pending->statuses, 0, sizeof pending->statuses);
    GQueue carried = G_QUEUE_INIT;
    for (; pending->carried > 0; pending->carried--) {
        Record *record = release(pending, g_queue_pop_head_link(&pending->records)->data);
        g_queue_push_tail_link(&carried, &record->held);
    }
    while (pending->over_limit.head) {
        g_autofree OverLimit *over = g_queue_pop_head_link(&pending->over_limit)->data;
        Refusal refusal;
        refuse(&refusal, over->limit->member, "%s", over->limit->reason);
        refuse_record(context, release(pending, over->record), &refusal);
    }
    return carried;
}
