// An operation that has unfinished records, and what this daemon knows of it.
#pragma once

#include "aggregator/source/decoder.h"
#include "indexer/documents/bulk.h"

// The start of a Redis entry, which tells one version of it from another.
typedef struct {
    char bytes[11];
    uint8_t size; // 0 for no entry
} CacheTag;

typedef struct {
    char *id; // the document's
    char *organization_id;
    unsigned index;

    // A sequence number never travels without its claims: `state` always includes every claim of
    // the version at `revision`. Unless `overflowed`, it includes every record's too.
    State *state;
    Revision revision;
    // Whether `state` has more than the records give. That part belongs to `revision` and goes with
    // it, so what a repair has taken out of a document does not come back from here.
    bool has_stored;
    CacheTag tag; // of the Redis entry that was last seen

    GQueue records;  // oldest first, linked by `held`
    guint carried;   // how many of them the write in flight includes
    bool in_flight;  // it is in a request, and is never in two
    bool must_read;  // the document must be read before it is written again
    bool is_known;   // Redis has just said that all of it is stored and published
    bool overflowed; // the records did not all fit, so they must be applied to the document singly

    // Records that would take `state` past a limit. They are refused only once it is stored,
    // because a conflict or a failover can still make room for them.
    GQueue over_limit;

    // Since the last write: the records whose status came after a higher one, and the others by
    // tier, which may yet turn out to have.
    guint held_back, statuses[TIER_COUNT];

    int64_t due_ms;
    uint64_t arrival; // how many joined the batcher before it
    GList link;       // its place in a queue, unless it is in flight
    size_t *total;    // the bytes that all pending work takes, which this keeps up to date
} Pending;

// Takes the id.
Pending *pending_new(char *id, const char *organization_id, unsigned index, size_t *total);

// Abandons its records.
void pending_free(Pending *pending);

OperationKey pending_key(const Pending *pending);

// Bytes of memory, with its state and its records.
size_t pending_size(const Pending *pending);

// Takes the record. `incoming` is the state that the record alone gives.
void pending_add(Pending *pending, Record *record, State *incoming);

// Takes in what Redis says of the document, unless a later version is known or it passes a limit.
// Returns whether it did.
bool pending_hear(Pending *pending, State *cached, Revision revision, Decoder *decoder);

// Takes in the document as it was just read: NULL and no revision if there is none.
void pending_adopt(Pending *pending, State *stored, Revision revision, Decoder *decoder);

// The state that one of its records gives alone, as a new reference.
State *pending_read_again(const Record *record, Decoder *decoder);

// Hands over all of its records, which are not to be written.
GQueue pending_give_up(Pending *pending);

// Hands over a record that cannot be applied.
typedef void PendingRefuse(void *context, Record *record, const Refusal *refusal);

// The write in flight was acknowledged. Hands over the records that it carried, and no others,
// and refuses those that it left no room for.
GQueue pending_acknowledge(Pending *pending, Revision revision, PendingRefuse *refuse_record,
                           void *context);
