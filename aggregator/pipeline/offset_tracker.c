#include "aggregator/pipeline/offset_tracker.h"

struct OffsetTracker {
    GQueue unfinished; // in the order of their offsets
    int64_t position;
    int64_t first_abandoned;
};

OffsetTracker *offset_tracker_new(int64_t start_offset) {
    OffsetTracker *tracker = g_new(OffsetTracker, 1);
    *tracker = (OffsetTracker){.position = start_offset, .first_abandoned = INT64_MAX};
    return tracker;
}

void offset_tracker_free(OffsetTracker *tracker) {
    while (tracker->unfinished.head)
        ((Record *)g_queue_pop_head_link(&tracker->unfinished)->data)->tracker = NULL;
    g_free(tracker);
}

int64_t offset_tracker_position(const OffsetTracker *tracker) {
    return tracker->position;
}

Record *offset_tracker_admit(OffsetTracker *tracker, const Record *record) {
    if (record->offset < tracker->position)
        return NULL;
    Record *copy = record_copy(record);
    copy->tracker = tracker;
    copy->since = tracker->position;
    g_queue_push_tail_link(&tracker->unfinished, &copy->unfinished);
    tracker->position = record->offset + 1;
    return copy;
}

void offset_tracker_skip_to(OffsetTracker *tracker, int64_t offset) {
    tracker->position = MAX(tracker->position, offset);
}

Split *offset_tracker_split(Record *record, size_t *total) {
    Split *split = g_new(Split, 1);
    *split = (Split){.record = record, .total = total};
    *total += record->footprint;
    return split;
}

Record *offset_tracker_add_part(Split *split, Bytes claims) {
    Record *part = record_copy(&(Record){.topic = "", .value = claims, .kind = RECORD_CLAIMS});
    part->split = split;
    part->is_history = split->record->is_history;
    part->is_late = split->record->is_late;
    split->unfinished++;
    split->unwritten++;
    return part;
}

bool offset_tracker_count_done(Record *record) {
    Split *split = record->split;
    if (split && split->record->kind == RECORD_SPOOLED)
        return record->stands_for_record;
    return !split || --split->unwritten == 0;
}

const Record *offset_tracker_whole(const Record *record) {
    return record->split ? record->split->record : record;
}

static void finish_whole(Record *record) {
    if (record->tracker)
        g_queue_unlink(&record->tracker->unfinished, &record->unfinished);
    g_free(record);
}

// NOLINTNEXTLINE(misc-no-recursion): a pin may be a part, but of a split that has no pins
void offset_tracker_finish(Record *record) {
    Split *split = record->split;
    finish_whole(record);
    if (!split || --split->unfinished > 0)
        return;
    g_assert(*split->total >= split->record->footprint);
    *split->total -= split->record->footprint;
    finish_whole(split->record);
    while (split->pins.head)
        offset_tracker_finish(g_queue_pop_head_link(&split->pins)->data);
    g_free(split);
}

// NOLINTNEXTLINE(misc-no-recursion): likewise
void offset_tracker_abandon(Record *record) {
    const Record *whole = offset_tracker_whole(record);
    if (whole->tracker)
        whole->tracker->first_abandoned = MIN(whole->tracker->first_abandoned, whole->since);
    while (record->split && record->split->pins.head)
        offset_tracker_abandon(g_queue_pop_head_link(&record->split->pins)->data);
    offset_tracker_finish(record);
}

const Record *offset_tracker_oldest(const OffsetTracker *tracker) {
    return tracker->unfinished.head ? tracker->unfinished.head->data : NULL;
}

int64_t offset_tracker_safe_offset(const OffsetTracker *tracker) {
    const Record *oldest = offset_tracker_oldest(tracker);
    int64_t offset = oldest ? oldest->since : tracker->position;
    g_assert(offset <= tracker->position);
    return MIN(offset, tracker->first_abandoned);
}
