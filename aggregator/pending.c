#include "aggregator/pending.h"

#include "aggregator/stream/ledger.h"

#include <string.h>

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

static Record *release(Pending *pending, GList *held) {
    g_queue_unlink(&pending->records, held);
    Record *record = held->data;
    *pending->total -= record->footprint;
    return record;
}

static void reset_state(Pending *pending, State *state) {
    *pending->total += state_size(state) - state_size(pending->state);
    state_unref(pending->state);
    pending->state = state_ref(state);
}

void pending_free(Pending *pending) {
    while (pending->records.head)
        ledger_abandon(release(pending, pending->records.head));
    reset_state(pending, NULL);
    *pending->total -= own_size(pending);
    g_free(pending->id);
    g_free(pending->organization_id);
    g_free(pending);
}

OperationKey pending_key(const Pending *pending) {
    return (OperationKey){pending->organization_id,
                          pending->id + strlen(pending->organization_id) + 1};
}

static const StateLimit *absorb(Pending *pending, State *other) {
    *pending->total -= state_size(pending->state);
    const StateLimit *limit = state_absorb(&pending->state, other);
    *pending->total += state_size(pending->state);
    return limit;
}

bool pending_absorb(Pending *pending, State *other) {
    return !absorb(pending, other);
}

void pending_add(Pending *pending, Record *record, State *said) {
    g_queue_push_tail_link(&pending->records, &record->held);
    *pending->total += record->footprint;
    if (!pending->overflowed && !pending_absorb(pending, said))
        pending->overflowed = pending->must_read = true;
}

// Only the document can say whose fault an overflow is. Claims that came from Redis are dropped
// here: their own daemons have not finished them, and will bring them again.
static void apply_singly(Pending *pending, State *stored, EventReader *reader,
                         PendingRefuse *refuse_record, void *context) {
    reset_state(pending, stored);
    for (GList *held = pending->records.head, *next; held; held = next) {
        next = held->next;
        Bytes value = ((const Record *)held->data)->value;
        Refusal refusal;
        const Event *event =
            event_read(reader, value.data, value.size, EVENT_NOT_RECEIVED, &refusal);
        g_assert(event); // it was read before
        const StateLimit *limit = absorb(pending, event->state);
        if (limit) {
            refuse(&refusal, limit->member, "%s", limit->reason);
            refuse_record(context, release(pending, held), &refusal);
        }
    }
}

void pending_adopt(Pending *pending, State *stored, Revision revision, EventReader *reader,
                   PendingRefuse *refuse_record, void *context) {
    if (pending->overflowed || !pending_absorb(pending, stored))
        apply_singly(pending, stored, reader, refuse_record, context);
    pending->revision = revision;
    pending->overflowed = pending->must_read = false;
}

void pending_acknowledge(Pending *pending, Revision revision) {
    pending->revision = revision;
    for (; pending->carried > 0; pending->carried--)
        ledger_finish(release(pending, pending->records.head));
}
