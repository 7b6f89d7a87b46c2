// A backlog, read far ahead and kept compressed, so that events which lie far apart in it still
// become one write. No I/O, and no clock.
//
// Events are spread over bins by their operation, and the bins are emptied in turn. A bin keeps
// only claims. Of each partition it also keeps its first record, as a pin that holds the offset.
#pragma once

#include "aggregator/operation/document.h"
#include "aggregator/pipeline/offset_tracker.h"

// It holds no more than is written in this time, because offsets wait for all bins to have a turn.
enum { SPOOL_FOR_MS = 60000 };

typedef struct Spool Spool;

// Daemons that begin at different bins seldom write one operation at once.
Spool *spool_new(size_t most_bytes, guint32 first_bin);

// Abandons its records.
void spool_free(Spool *spool);

// Takes the record, whose event gives `state`. A partition's records come in their order.
void spool_add(Spool *spool, Record *record, OperationKey key, const State *state, int64_t now_ms);

// Hands over a part (offset_tracker.h) that holds one event's claims.
typedef void SpoolVisit(void *context, Record *part, OperationKey key, State *state);

// Empties the next bin that has any events. `total` is as for offset_tracker_split.
void spool_take(Spool *spool, size_t *total, SpoolVisit *visit, void *context);

// Whether the record is such a part, of which the original is gone.
bool spool_has_made(const Record *record);

size_t spool_events(const Spool *spool);
bool spool_is_full(const Spool *spool);

// Tells it how many records have been written in all, and whether more are being written. Call it
// often, also while it is empty.
void spool_pace(Spool *spool, uint64_t written, bool writing, int64_t now_ms);

// Whether it is better left alone for now: an early bin's operations would be written again.
bool spool_is_gathering(const Spool *spool);
