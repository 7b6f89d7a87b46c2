// The unfinished records of one partition, and so the offset that it is safe to store:
// an offset is stored only when every record before it is finished.
//
// Records finish in any order, and offsets have holes. Memory follows the unfinished records only.
#pragma once

#include "common/kafka/record.h"

#include <stdbool.h>

OffsetTracker *offset_tracker_new(int64_t start_offset);

// Its unfinished records stay with their holders, and no longer count for any offset.
void offset_tracker_free(OffsetTracker *tracker);

// The offset after the last that was read.
int64_t offset_tracker_position(const OffsetTracker *tracker);

// Copies a record and waits for the copy. NULL for an offset that has been read already.
Record *offset_tracker_admit(OffsetTracker *tracker, const Record *record);

// There are no more records below `offset`: only transaction markers, aborted or compacted ones.
void offset_tracker_skip_to(OffsetTracker *tracker, int64_t offset);

// Frees a copied record. Its tracker, if it has one, stops waiting for it.
void offset_tracker_finish(Record *record);

// Frees a copied record that was not finished. Its tracker will never pass it.
void offset_tracker_abandon(Record *record);

int64_t offset_tracker_safe_offset(const OffsetTracker *tracker);

// The first unfinished record, or NULL.
const Record *offset_tracker_oldest(const OffsetTracker *tracker);

// A record whose events go their own ways, as parts. Each part is finished or abandoned as a record
// is. The record is finished with its last part, and is abandoned if any part was.
struct Split {
    Record *record;
    unsigned unfinished; // parts
    size_t *total;       // bytes of memory, among which the record counts until it is freed

    // For the pipeline, so that the record has one outcome however many parts it has.
    unsigned unwritten;
    bool refused;

    GQueue pins; // other records, linked by `held`, that are finished or abandoned with it
};

// Takes the record. Make all of its parts, at least one, before finishing any.
Split *offset_tracker_split(Record *record, size_t *total);
Record *offset_tracker_add_part(Split *split, Bytes claims);

// Call it once for each record or part that is done with. Whether that completes a record.
bool offset_tracker_count_done(Record *record);

// The record that this is a part of, or else itself.
const Record *offset_tracker_whole(const Record *record);
