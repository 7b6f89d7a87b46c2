// No month is ever closed, because a correction can come at any time. Instead each has a
// fingerprint: how many documents it has, and the sum of their sequence numbers. Every write takes
// a greater number, so any change to a month changes that. The engine finds fingerprints sooner
// than totals, and the daemons need not know that snapshots exist. Sooner still, it finds one
// fingerprint for all the months together, so it is first supposed that only the last two changed.
#include "indexer/snapshot.h"

#include "indexer/clause.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { TAIL_MONTHS = 2, WORDS_PER_ROW = 8, HEAD_SIZE = sizeof "v1 01234567" - 1 };

#define SEQUENCES "'aggs':{'sequences':{'sum':{'field':'_seq_no'}}}"

static char *make_head(const char *key, const char *body) {
    uLong sum =
        crc32_z(crc32_z(0, (const Bytef *)key, strlen(key)), (const Bytef *)body, strlen(body));
    return g_strdup_printf("v1 %08lx", sum);
}

char *snapshot_write(const char *key, const GArray *rows) {
    g_autoptr(GString) body = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const Total *row = &g_array_index(rows, Total, i);
        g_string_append_printf(body, " %s %s %s %s %" PRId64 " %" PRIu64 " %" PRIu64 " %" PRId64,
                               row->group, row->currency, row->direction, row->status, row->count,
                               (uint64_t)(row->scaled >> 64), (uint64_t)row->scaled,
                               row->sequences);
    }
    g_autofree char *head = make_head(key, body->str);
    return g_strconcat(head, body->str, NULL);
}

GArray *snapshot_read(const char *key, const char *text) {
    GArray *rows = totals_new();
    g_autofree char *head =
        text && strlen(text) > HEAD_SIZE ? make_head(key, text + HEAD_SIZE) : NULL;
    if (!head || !g_str_has_prefix(text, head))
        return rows;
    g_auto(GStrv) words = g_strsplit(text + HEAD_SIZE + 1, " ", -1);
    for (guint i = 0, count = g_strv_length(words); i + WORDS_PER_ROW <= count;
         i += WORDS_PER_ROW) {
        char **word = words + i;
        Total row = {g_strdup(word[0]),
                     g_strdup(word[1]),
                     g_strdup(word[2]),
                     g_strdup(word[3]),
                     g_ascii_strtoll(word[4], NULL, 10),
                     g_ascii_strtoull(word[5], NULL, 10),
                     g_ascii_strtoll(word[7], NULL, 10)};
        row.scaled = row.scaled << 64 | g_ascii_strtoull(word[6], NULL, 10);
        g_array_append_val(rows, row);
    }
    return rows;
}

// Counts the plan's operations. In `aggregations`, $ is the time zone.
static json_object *survey(Elastic *elastic, TotalsPlan plan, const char *aggregations,
                           GError **error) {
    g_autoptr(GString) body =
        g_string_new("{\"size\":0,\"track_total_hits\":true,\"query\":{\"bool\":{\"filter\":[");
    query_write_conditions(body, plan.query, plan.spelling);
    clause_close(body);
    clause_write(body, aggregations, plan.zone);
    return search_send(elastic, plan.query, g_string_append_c(body, '}')->str, error);
}

static int64_t count_of(json_object *survey) {
    return json_integer(json_path(survey, "hits", "total", "value", NULL), -1);
}

// With the index's name, because another generation has sequence numbers of its own.
static char *make_key(Elastic *elastic, TotalsPlan plan, GError **error) {
    const char *body =
        "{\"size\":1,\"_source\":false,\"sort\":\"_doc\",\"track_total_hits\":false}";
    g_autoptr(json_object) any = search_send(elastic, plan.query, body, error);
    json_object *hits = json_path(any, "hits", "hits", NULL);
    const char *index = json_length(hits)
                            ? json_string(json_member(json_object_array_get_idx(hits, 0), "_index"))
                            : NULL;
    g_autoptr(GString) question = g_string_new(plan.zone);
    query_write_conditions(question, plan.query, plan.spelling);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, question->str, -1);
    return index ? g_strjoin(":", index, "totals", query_organization(plan.query), digest, NULL)
                 : NULL;
}

static void add_copy(GArray *rows, Total row, const char *group) {
    row.group = g_strdup(group);
    row.currency = g_strdup(row.currency);
    row.direction = g_strdup(row.direction);
    row.status = g_strdup(row.status);
    g_array_append_val(rows, row);
}

static bool is_among(GPtrArray *months, const char *month) {
    return g_ptr_array_find_with_equal_func(months, month, g_str_equal, NULL);
}

typedef struct {
    int64_t count;
    double sequences;
} Fingerprint;

// One that may be inexact can never come to nothing.
static Fingerprint fingerprint_of(int64_t count, json_object *aggregations) {
    double sequences = json_object_get_double(json_path(aggregations, "sequences", "value", NULL));
    return (Fingerprint){sequences < TOTALS_EXACT_BELOW ? count : -1, sequences};
}

// Whether the rows of that month do, or with NULL all the rows.
static bool add_up_to(const GArray *rows, const char *month, Fingerprint left) {
    for (guint i = 0; i < rows->len; i++) {
        const Total *row = &g_array_index(rows, Total, i);
        if (month && !g_str_equal(row->group, month))
            continue;
        left.count -= row->count;
        left.sequences -= (double)row->sequences;
    }
    return left.count == 0 && left.sequences == 0;
}

// The snapshot, with the months `stale` summed again.
static GArray *patch(Elastic *elastic, TotalsPlan plan, const GArray *snapshot, GPtrArray *stale,
                     GError **error) {
    GArray *rows = totals_fetch_months(elastic, plan, stale, error);
    if (!rows)
        return NULL;
    for (guint i = 0; i < snapshot->len; i++) {
        const Total *row = &g_array_index(snapshot, Total, i);
        if (!is_among(stale, row->group))
            add_copy(rows, *row, row->group);
    }
    g_array_sort(rows, total_compare);
    return rows;
}

// NULL without an error unless the patched rows add up to the fingerprint of everything. That is
// of one moment, so an operation that moves between two requests cannot be missed or doubled.
static GArray *renew(Elastic *elastic, TotalsPlan plan, const GArray *snapshot, GPtrArray *stale,
                     GError **error) {
    g_autoptr(GArray) rows = patch(elastic, plan, snapshot, stale, error);
    g_autoptr(json_object) now = rows ? survey(elastic, plan, SEQUENCES, error) : NULL;
    if (!now)
        return NULL;
    Fingerprint whole = fingerprint_of(count_of(now), json_member(now, "aggregations"));
    if (add_up_to(rows, NULL, whole))
        return g_steal_pointer(&rows);
    // Most likely the index was refreshed between the two requests, and will not be again so soon.
    g_autoptr(GArray) later = patch(elastic, plan, snapshot, stale, error);
    return later && add_up_to(later, NULL, whole) ? g_steal_pointer(&later) : NULL;
}

static GArray *renew_tail(Elastic *elastic, TotalsPlan plan, const GArray *snapshot,
                          GError **error) {
    g_autoptr(GPtrArray) tail = g_ptr_array_new();
    for (guint i = snapshot->len; i-- > 0 && tail->len < TAIL_MONTHS;)
        if (!is_among(tail, g_array_index(snapshot, Total, i).group))
            g_ptr_array_add(tail, g_array_index(snapshot, Total, i).group);
    return tail->len > 0 ? renew(elastic, plan, snapshot, tail, error) : NULL;
}

// NULL without an error also if there are fewer than `least` operations.
static GArray *renew_changed(Elastic *elastic, TotalsPlan plan, const GArray *snapshot,
                             int64_t least, GError **error) {
    static const char fingerprints[] =
        "'aggs':{'months':{'date_histogram':{'field':'created_at',"
        "'calendar_interval':'month','format':'yyyy-MM','time_zone':$,'min_doc_count':1}," SEQUENCES
        "}}";
    g_autoptr(json_object) now = survey(elastic, plan, fingerprints, error);
    json_object *months = json_path(now, "aggregations", "months", "buckets", NULL);
    if (count_of(now) < least)
        return NULL;
    g_autoptr(GPtrArray) stale = g_ptr_array_new();
    g_autoptr(GPtrArray) listed = g_ptr_array_new();
    for (size_t i = 0; i < json_length(months); i++) {
        json_object *bucket = json_object_array_get_idx(months, i);
        char *month = (char *)json_string(json_member(bucket, "key_as_string"));
        if (!month && !search_fail_malformed(error))
            return NULL;
        g_ptr_array_add(listed, month);
        int64_t count = json_integer(json_member(bucket, "doc_count"), -1);
        if (!add_up_to(snapshot, month, fingerprint_of(count, bucket)))
            g_ptr_array_add(stale, month);
    }
    for (guint i = 0; i < snapshot->len; i++) { // a month that has lost all its operations
        char *month = g_array_index(snapshot, Total, i).group;
        if (!is_among(listed, month) && !is_among(stale, month))
            g_ptr_array_add(stale, month);
    }
    return renew(elastic, plan, snapshot, stale, error);
}

static GArray *add_up_months(const GArray *rows) {
    GArray *totals = totals_new();
    for (guint i = 0; i < rows->len; i++) {
        Total row = g_array_index(rows, Total, i);
        row.group = NULL;
        guint place = 0;
        while (place < totals->len &&
               total_compare(&g_array_index(totals, Total, place), &row) != 0)
            place++;
        if (place == totals->len) {
            add_copy(totals, row, NULL);
        } else {
            g_array_index(totals, Total, place).count += row.count;
            g_array_index(totals, Total, place).scaled += row.scaled;
        }
    }
    g_array_sort(totals, total_compare);
    return totals;
}

// By month. NULL without an error where a snapshot would not help. `error` is not NULL.
static GArray *use_snapshot(Elastic *elastic, TotalsPlan plan, Shelf shelf, int64_t least,
                            GError **error) {
    g_autofree char *key = make_key(elastic, plan, error);
    g_autofree char *text = NULL;
    if (!key || !shelf.get(shelf.context, key, &text))
        return NULL;
    g_autoptr(GArray) snapshot = snapshot_read(key, text);
    GArray *rows = renew_tail(elastic, plan, snapshot, error);
    if (!rows && !*error)
        rows = renew_changed(elastic, plan, snapshot, least, error);
    g_autofree char *newer = rows ? snapshot_write(key, rows) : NULL;
    if (newer)
        shelf.put(shelf.context, key, newer);
    return rows;
}

GArray *snapshot_totals(Elastic *elastic, TotalsPlan plan, Shelf shelf, int64_t least,
                        GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) rows = plan.by == BY_NOTHING || plan.by == BY_MONTH
                                 ? use_snapshot(elastic, plan, shelf, least, &cause)
                                 : NULL;
    if (rows)
        return plan.by == BY_MONTH ? g_steal_pointer(&rows) : add_up_months(rows);
    if (!cause)
        return totals_fetch(elastic, plan, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}
