#include "aggregator/pipeline/intake.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/pipeline/offset_tracker.h"

#include <inttypes.h>

enum {
    MOST_UNKNOWN_NAMES = 1000,
    MOST_WARNINGS = 100,
    SILENT_WAIT_MS = 2000, // for a schema, which is always waited for a moment
    REMIND_EVERY_MS = 30000,
};

struct Intake {
    IntakePlan plan;
    Record *waiting; // for its schema, or NULL
    int64_t remind_ms;
    GError *failure; // why waiting will not help
    GString *claims; // of the part being made

    GHashTable *unknown_names; // that have been logged
    GHashTable *warnings;      // likewise
};

Intake *intake_new(IntakePlan plan) {
    Intake *intake = g_new(Intake, 1);
    *intake =
        (Intake){plan, .claims = g_string_new(NULL),
                 .unknown_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                 .warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return intake;
}

void intake_free(Intake *intake) {
    g_hash_table_unref(intake->unknown_names);
    g_hash_table_unref(intake->warnings);
    g_clear_pointer(&intake->waiting, offset_tracker_abandon);
    g_clear_error(&intake->failure);
    g_string_free(intake->claims, TRUE);
    g_free(intake);
}

// Adds the text to a set of at most `most`. False if it was there already, or there is no room.
static bool remember(GHashTable *set, const char *text, guint most) {
    if (g_hash_table_size(set) >= most || g_hash_table_contains(set, text))
        return false;
    g_hash_table_add(set, g_strdup(text));
    return true;
}

static void note_unknown_members(Intake *intake, const Record *record, const GPtrArray *names) {
    intake->plan.counters->unknown_members += names->len;
    for (guint i = 0; i < names->len; i++) {
        metrics_add(intake->plan.metrics, METRIC_UNKNOWN_MEMBERS, LABELS(names->pdata[i]), 1);
        if (remember(intake->unknown_names, names->pdata[i], MOST_UNKNOWN_NAMES))
            log_write(intake->plan.log, LOG_INFO, "unknown_member",
                      "ignoring the member %s, first seen in %s", (const char *)names->pdata[i],
                      record->topic);
    }
}

static void note_warnings(Intake *intake, const Event *event) {
    for (guint i = 0; i < event->warnings->len; i++) {
        const char *warning = event->warnings->pdata[i];
        metrics_add(intake->plan.metrics, METRIC_AMBIGUOUS_AMOUNTS, LABELS(event->source), 1);
        if (remember(intake->warnings, warning, MOST_WARNINGS))
            log_write(intake->plan.log, LOG_WARN, "ambiguous_amount", "%s", warning);
    }
}

static void take_parts(Intake *intake, Record *record, const Decoded *decoded, int64_t now_ms) {
    Split *split = offset_tracker_split(record, intake->plan.bytes);
    GQueue parts = G_QUEUE_INIT; // all are made first, because the spool may finish one at once
    const Event *end = decoded->events + decoded->count;
    for (const Event *event = decoded->events; event < end; event++) {
        if (!event->state)
            continue;
        GString *claims = g_string_truncate(intake->claims, 0);
        claims_encode(claims, event->state);
        Record *part = offset_tracker_add_part(split, (Bytes){claims->str, claims->len});
        g_queue_push_tail_link(&parts, &part->held);
    }
    for (const Event *event = decoded->events; event < end; event++)
        if (event->state)
            intake->plan.take(intake->plan.context, g_queue_pop_head_link(&parts)->data, event->key,
                              event->state, now_ms);
}

static void take_events(Intake *intake, Record *record, const Decoded *decoded, int64_t now_ms) {
    bool empty = true;
    for (size_t i = 0; i < decoded->count; i++) {
        note_unknown_members(intake, record, decoded->events[i].unknown);
        note_warnings(intake, &decoded->events[i]);
        empty &= !decoded->events[i].state;
    }
    bool excluded = decoded->erased + decoded->voided > 0;
    intake->plan.counters->empty += empty && !excluded;
    intake->plan.counters->excluded += empty && excluded;
    if (empty)
        offset_tracker_finish(record);
    else if (decoded->objects)
        take_parts(intake, record, decoded, now_ms);
    else
        intake->plan.take(intake->plan.context, record, decoded->events->key,
                          decoded->events->state, now_ms);
}

static void keep_waiting(Intake *intake, Record *record, const GError *cause, int64_t now_ms) {
    intake->waiting = record;
    if (!error_is(cause, ERROR_UNAVAILABLE) && !intake->failure)
        intake->failure = g_error_copy(cause);
    if (now_ms < intake->remind_ms)
        return;
    intake->remind_ms = now_ms + REMIND_EVERY_MS;
    log_write(intake->plan.log, LOG_WARN, "schema_wait",
              "%s partition %d offset %" PRId64 " waits, and all records behind it: %s",
              record->topic, record->partition, record->offset, cause->message);
}

static void read_record(Intake *intake, Record *record, int64_t now_ms) {
    const Decoded *decoded = decoder_read(intake->plan.decoder, record);
    if (decoded->outcome == DECODED_WAIT)
        keep_waiting(intake, record, decoded->wait, now_ms);
    else if (decoded->outcome == DECODED_REFUSED)
        intake->plan.refuse(intake->plan.context, record, &decoded->refusal);
    else
        take_events(intake, record, decoded, now_ms);
}

void intake_take(Intake *intake, Record *record, int64_t now_ms) {
    g_assert(record->kind != RECORD_CLAIMS && !intake->waiting);
    if (record->kind == RECORD_HOLE) {
        offset_tracker_finish(record);
        return;
    }
    intake->plan.counters->records++;
    record->is_history = record_header(record, PIPELINE_BACKFILL_HEADER) != NULL;
    intake->remind_ms = now_ms + SILENT_WAIT_MS;
    read_record(intake, record, now_ms);
}

bool intake_is_waiting(const Intake *intake) {
    return intake->waiting != NULL;
}

void intake_retry(Intake *intake, int64_t now_ms) {
    if (intake->waiting)
        read_record(intake, g_steal_pointer(&intake->waiting), now_ms);
}

bool intake_check(const Intake *intake, GError **error) {
    return !intake->failure || error_set(error, ERROR_USAGE, "%s", intake->failure->message);
}

GHashTable *intake_warnings(const Intake *intake) {
    return intake->warnings;
}
