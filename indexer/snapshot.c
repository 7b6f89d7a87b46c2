// No month is ever closed, because a correction can come at any time. Instead each has a
// fingerprint: how many documents it has, and the sum of their sequence numbers. Every write takes
// a greater number, so any change to a month changes that. The engine finds fingerprints sooner
// than totals, and the daemons need not know that snapshots exist.
#include "indexer/snapshot.h"

#include "indexer/clause.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { WORDS_PER_ROW = 8, HEAD_SIZE = sizeof "v1 01234567" - 1 };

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

// Counts the plan's operations, less those of the months `except`. `more` is further members.
static json_object *survey(Elastic *elastic, TotalsPlan plan, const GPtrArray *except,
                           const char *more, GError **error) {
    g_autoptr(GString) body =
        g_string_new("{\"track_total_hits\":true,\"query\":{\"bool\":{\"filter\":[");
    query_write_conditions(body, plan.query, plan.spelling);
    if (except)
        totals_write_months(g_string_append(body, "],\"must_not\":["), except, plan.zone);
    clause_close(body);
    clause_write(body, more, plan.zone);
    return search_send(elastic, plan.query, g_string_append_c(body, '}')->str, error);
}

static int64_t count_of(json_object *survey) {
    return json_integer(json_path(survey, "hits", "total", "value", NULL), -1);
}

// With the index's name, because another generation has sequence numbers of its own. That is asked
// for apart, because the engine caches the fingerprints only if they come with no hits.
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

// Copies the month's rows from the snapshot, if they are still true.
static bool reuse(GArray *rows, const GArray *snapshot, const char *month,
                  json_object *fingerprint) {
    int64_t count = json_integer(json_member(fingerprint, "doc_count"), -1);
    double sequences = json_object_get_double(json_path(fingerprint, "sequences", "value", NULL));
    bool exact = sequences < TOTALS_EXACT_BELOW;
    guint before = rows->len;
    for (guint i = 0; i < snapshot->len; i++) {
        const Total *row = &g_array_index(snapshot, Total, i);
        if (!g_str_equal(row->group, month))
            continue;
        add_copy(rows, *row, month);
        count -= row->count;
        sequences -= (double)row->sequences;
    }
    bool unchanged = exact && count == 0 && sequences == 0;
    if (!unchanged)
        g_array_set_size(rows, before);
    return unchanged;
}

// NULL without an error if an operation moved to another month between two requests, and so could
// be counted twice or not at all.
static GArray *bring_up_to_date(Elastic *elastic, TotalsPlan plan, const GArray *snapshot,
                                json_object *months, GError **error) {
    g_autoptr(GArray) rows = totals_new();
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    int64_t reused = 0;
    for (size_t i = 0; i < json_length(months); i++) {
        json_object *fingerprint = json_object_array_get_idx(months, i);
        const char *month = json_string(json_member(fingerprint, "key_as_string"));
        if (!month && !search_fail_malformed(error))
            return NULL;
        if (reuse(rows, snapshot, month, fingerprint))
            reused += json_integer(json_member(fingerprint, "doc_count"), 0);
        else
            g_ptr_array_add(changed, (char *)month);
    }
    if (changed->len == 0)
        return g_steal_pointer(&rows);

    g_autoptr(GArray) fresh = totals_fetch_months(elastic, plan, changed, error);
    g_autoptr(json_object) others =
        fresh ? survey(elastic, plan, changed, "'size':0", error) : NULL;
    if (count_of(others) != reused)
        return NULL;
    for (guint i = 0; i < fresh->len; i++)
        add_copy(rows, g_array_index(fresh, Total, i), g_array_index(fresh, Total, i).group);
    g_array_sort(rows, total_compare);
    return g_steal_pointer(&rows);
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

// By month. NULL without an error where a snapshot would not help.
static GArray *use_snapshot(Elastic *elastic, TotalsPlan plan, Shelf shelf, int64_t least,
                            GError **error) {
    static const char fingerprints[] =
        "'size':0,'aggs':{'months':{'date_histogram':{'field':'created_at',"
        "'calendar_interval':'month','format':'yyyy-MM','time_zone':$,'min_doc_count':1},"
        "'aggs':{'sequences':{'sum':{'field':'_seq_no'}}}}}";
    g_autoptr(json_object) now = survey(elastic, plan, NULL, fingerprints, error);
    json_object *months = json_path(now, "aggregations", "months", "buckets", NULL);
    g_autofree char *key =
        count_of(now) >= least && json_length(months) > 0 ? make_key(elastic, plan, error) : NULL;
    g_autofree char *text = NULL;
    if (!key || !shelf.get(shelf.context, key, &text))
        return NULL;
    g_autoptr(GArray) snapshot = snapshot_read(key, text);
    GArray *rows = bring_up_to_date(elastic, plan, snapshot, months, error);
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
