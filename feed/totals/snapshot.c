// No month is ever closed, because a correction can come at any time. Instead the months that were
// written to since the snapshot are summed again, and a fingerprint proves that no other changed:
// how many documents there are, and the sum of their sequence numbers. Every write takes a greater
// number, so any change shows in that. The engine finds it sooner than totals, and the daemons need
// not know that snapshots exist.
//
// Three things keep other documents from passing under the same fingerprint:
// - The fresh months and the fingerprint come in one reply. From two, one could be of a copy that
//   lags, and what it lacks could make up for a change to a kept month.
// - A new primary gives out again the numbers of writes that it never got. So the last write to the
//   kept months, their witness, must still be there with its primary term.
// - An index that is made again starts its numbers and terms again, so its UUID seals the snapshot.
#include "feed/totals/snapshot.h"

#include "feed/search/clause.h"
#include "indexer/documents/bucket.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    TAIL_MONTHS = 2,
    MOST_STALE_MONTHS = 200, // each is a clause, and a query may have 1,024
    WORDS_PER_ROW = 13,
    HEAD_SIZE = sizeof "v2 01234567" - 1,
};

#define NO_FEE "-"

static char *make_head(const char *seal, const char *body) {
    uLong sum =
        crc32_z(crc32_z(0, (const Bytef *)seal, strlen(seal)), (const Bytef *)body, strlen(body));
    return g_strdup_printf("v2 %08lx", sum);
}

char *snapshot_write(const char *seal, const GArray *rows) {
    g_autoptr(GString) body = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const Total *row = &g_array_index(rows, Total, i);
        g_string_append_printf(body, " %s %s %s %s %s %" PRId64, row->group, row->currency,
                               row->direction, row->status,
                               row->fee_currency ? row->fee_currency : NO_FEE, row->count);
        for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
            g_string_append_printf(body, " %" PRIu64 " %" PRIu64,
                                   (uint64_t)(row->scaled[measure] >> 64),
                                   (uint64_t)row->scaled[measure]);
        g_string_append_printf(body, " %" PRId64 " %" PRId64 " %" PRId64, row->sequences,
                               row->witness.sequence, row->witness.digest);
    }
    g_autofree char *head = make_head(seal, body->str);
    return g_strconcat(head, body->str, NULL);
}

static MoneySum read_sum(char **halves) {
    return (MoneySum)g_ascii_strtoull(halves[0], NULL, 10) << 64 |
           g_ascii_strtoull(halves[1], NULL, 10);
}

GArray *snapshot_read(const char *seal, const char *text) {
    GArray *rows = totals_new();
    g_autofree char *head =
        text && strlen(text) > HEAD_SIZE ? make_head(seal, text + HEAD_SIZE) : NULL;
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
                     g_str_equal(word[4], NO_FEE) ? NULL : g_strdup(word[4]),
                     g_ascii_strtoll(word[5], NULL, 10),
                     {read_sum(word + 6), read_sum(word + 8)},
                     g_ascii_strtoll(word[10], NULL, 10),
                     {g_ascii_strtoll(word[11], NULL, 10), g_ascii_strtoll(word[12], NULL, 10)}};
        g_array_append_val(rows, row);
    }
    return rows;
}

// The conditions include the scope's accounts.
static char *make_key(const char *prefix, TotalsPlan plan) {
    g_autoptr(json_object) conditions = query_conditions(plan.query);
    g_autofree char *text =
        g_strjoin(" ", totals_date_field(plan), totals_zone(plan), tree_text(conditions), NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strjoin(":", prefix, "totals", query_organization(plan.query), digest, NULL);
}

// A user who may only search is not told the UUID, and relies on the witness alone.
static char *make_seal(Elastic *elastic, TotalsPlan plan, const char *prefix, const char *key,
                       GError **error) {
    g_autofree char *alias = bucket_alias(prefix, bucket_of(query_organization(plan.query)));
    g_autofree char *path = g_strdup_printf("/%s/_settings/index.uuid", alias);
    g_autoptr(json_object) uuid = elastic_call(elastic, "GET", path, NULL, error);
    if (!uuid && elastic_status(elastic) != 403 && elastic_status(elastic) != 404)
        return NULL;
    g_clear_error(error);
    return g_strconcat(key, uuid ? tree_text(uuid) : "", NULL);
}

static void add_copy(GArray *rows, Total row, const char *group) {
    row = total_copy(&row, group);
    g_array_append_val(rows, row);
}

static bool is_among(GPtrArray *months, const char *month) {
    return g_ptr_array_find_with_equal_func(months, month, g_str_equal, NULL);
}

static bool add_up_to(const GArray *rows, int64_t count, double sequences) {
    if (!(sequences < TOTALS_EXACT_BELOW))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const Total *row = &g_array_index(rows, Total, i);
        count -= row->count;
        sequences -= (double)row->sequences;
    }
    return count == 0 && sequences == 0;
}

// A clause for the months `stale`, and for all that come after `last`.
static json_object *fresh_months(TotalsPlan plan, GPtrArray *stale, const char *last) {
    json_object *ranges = json_object_new_array();
    for (guint i = 0; i <= stale->len; i++) {
        bool is_stale = i < stale->len;
        g_autofree char *month = g_strconcat(is_stale ? stale->pdata[i] : last, "||/M", NULL);
        json_object *bounds =
            is_stale ? tree_object("gte", tree_new_string(month), "lte", tree_new_string(month))
                     : tree_object("gt", tree_new_string(month));
        tree_put(bounds, "format", tree_new_string("yyyy-MM"));
        tree_put(bounds, "time_zone", tree_new_string(totals_zone(plan)));
        tree_push(ranges, clause_range(totals_date_field(plan), bounds));
    }
    return clause_any(ranges);
}

static GArray *sum_every_month(Elastic *elastic, TotalsPlan plan, GError **error) {
    Months months = {0};
    totals_fetch_months(elastic, plan, NULL, 0, &months, error);
    return months.rows;
}

// The snapshot, with the months `stale` and any later than its own summed again. NULL without an
// error if the others may have changed, or there are none.
static GArray *renew(Elastic *elastic, TotalsPlan plan, const GArray *snapshot, GPtrArray *stale,
                     GError **error) {
    g_autoptr(GArray) rows = totals_new();
    Witness witness = {-1, -1};
    for (guint i = 0; i < snapshot->len; i++) {
        const Total *row = &g_array_index(snapshot, Total, i);
        if (is_among(stale, row->group))
            continue;
        add_copy(rows, *row, row->group);
        witness = row->witness.sequence > witness.sequence ? row->witness : witness;
    }
    if (witness.sequence < 0 || stale->len > MOST_STALE_MONTHS)
        return NULL;
    g_autoptr(json_object) only =
        fresh_months(plan, stale, g_array_index(rows, Total, rows->len - 1).group);
    g_auto(Months) now = {0};
    if (!totals_fetch_months(elastic, plan, only, witness.sequence, &now, error))
        return NULL;
    for (guint i = 0; i < now.rows->len; i++)
        add_copy(rows, g_array_index(now.rows, Total, i), g_array_index(now.rows, Total, i).group);
    g_array_sort(rows, total_compare);
    bool same = now.digest == witness.digest && add_up_to(rows, now.count, (double)now.sequences);
    return same ? g_steal_pointer(&rows) : NULL;
}

// It borrows them. They are always summed again, for they are the likeliest to change meanwhile.
static GPtrArray *last_months(const GArray *snapshot) {
    GPtrArray *tail = g_ptr_array_new();
    for (guint i = snapshot->len; i-- > 0 && tail->len < TAIL_MONTHS;)
        if (!is_among(tail, g_array_index(snapshot, Total, i).group))
            g_ptr_array_add(tail, g_array_index(snapshot, Total, i).group);
    return tail;
}

// The months of the operations that were written after all of the snapshot's. It is only a guess at
// what changed: it lacks a month that an operation has left.
static json_object *fetch_written_months(Elastic *elastic, TotalsPlan plan, const GArray *snapshot,
                                         GError **error) {
    int64_t last = -1;
    for (guint i = 0; i < snapshot->len; i++)
        last = MAX(last, g_array_index(snapshot, Total, i).witness.sequence);
    json_object *conditions = query_conditions(plan.query);
    tree_push(conditions, clause_range("_seq_no", tree_object("gt", tree_new_integer(last))));
    json_object *histogram =
        tree_object("field", tree_new_string(totals_date_field(plan)), "calendar_interval",
                    tree_new_string("month"), "format", tree_new_string("yyyy-MM"), "time_zone",
                    tree_new_string(totals_zone(plan)), "min_doc_count", tree_new_integer(1));
    json_object *body =
        tree_object("size", tree_new_integer(0), "track_total_hits", tree_new_boolean(false),
                    "query", clause_all(conditions), "aggs",
                    tree_object("months", tree_object("date_histogram", histogram)));
    return search_send(elastic, plan.query, body, error);
}

// NULL without an error if the snapshot is of no use.
static GArray *renew_written(Elastic *elastic, TotalsPlan plan, const GArray *snapshot,
                             GError **error) {
    g_autoptr(GPtrArray) stale = last_months(snapshot);
    if (snapshot->len == 0 || is_among(stale, g_array_index(snapshot, Total, 0).group))
        return NULL;
    g_autoptr(json_object) written = fetch_written_months(elastic, plan, snapshot, error);
    if (!written)
        return NULL;
    json_object *months = tree_path(written, "aggregations", "months", "buckets", NULL);
    for (size_t i = 0; i < tree_length(months); i++) {
        const char *month =
            tree_string(tree_member(json_object_array_get_idx(months, i), "key_as_string"));
        if (month && !is_among(stale, month))
            g_ptr_array_add(stale, (char *)month);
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
        if (place == totals->len)
            add_copy(totals, row, NULL);
        else
            total_add(&g_array_index(totals, Total, place), &row);
    }
    g_array_sort(totals, total_compare);
    return totals;
}

// By month. NULL without an error where a snapshot cannot be had. `error` is not NULL.
static GArray *use_snapshot(Elastic *elastic, TotalsPlan plan, Snapshots snapshots,
                            GError **error) {
    g_autofree char *key = make_key(snapshots.prefix, plan);
    g_autoptr(redisReply) kept =
        redis_command(snapshots.redis, 2, (const char *[]){"GET", key}, NULL, NULL);
    if (!kept)
        return NULL;
    const char *text = kept->type == REDIS_REPLY_STRING ? kept->str : NULL;
    g_autofree char *seal = NULL;
    if (text)
        seal = make_seal(elastic, plan, snapshots.prefix, key, error);
    if (*error)
        return NULL;
    g_autoptr(GArray) snapshot = snapshot_read(seal, text);
    g_autoptr(GArray) rows = renew_written(elastic, plan, snapshot, error);
    if (!rows && !*error)
        rows = sum_every_month(elastic, plan, error);
    if (!rows || totals_count(rows) < snapshots.least)
        return g_steal_pointer(&rows);
    if (!seal)
        seal = make_seal(elastic, plan, snapshots.prefix, key, error);
    if (!seal)
        return NULL;
    g_autofree char *newer = snapshot_write(seal, rows);
    const char *ttl_s = settings_text(redis_settings(snapshots.redis), SETTING_REDIS_TTL_S);
    const char *set[] = {"SET", key, newer, "EX", ttl_s};
    freeReplyObject(redis_command(snapshots.redis, G_N_ELEMENTS(set), set, NULL, NULL));
    return g_steal_pointer(&rows);
}

GArray *snapshot_totals(Elastic *elastic, TotalsPlan plan, Snapshots snapshots, char **place,
                        GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GArray) rows = NULL;
    if (!*place && (plan.by == BY_NOTHING || plan.by == BY_MONTH))
        rows = use_snapshot(elastic, plan, snapshots, &cause);
    if (rows)
        return plan.by == BY_MONTH ? g_steal_pointer(&rows) : add_up_months(rows);
    if (!cause)
        return totals_fetch(elastic, plan, place, error);
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}
