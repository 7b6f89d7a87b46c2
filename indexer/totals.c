// The engine adds doubles, which hold whole numbers exactly up to 2^53. Amounts are never negative,
// so a sum below that was exact at every step. A row whose sum is larger is asked for again in
// slices: by day, and if a day is still too large, by each distinct amount, which needs no sum.
#include "indexer/totals.h"

#include "indexer/clause.h"

#include <string.h>

enum { GROUPS_PER_REQUEST = 2000, MOST_CURRENCIES = 26 * 26 * 26 };

// A way to divide operations into groups.
typedef struct {
    const char *name;
    const char *field;
    const char *interval; // for dates
    const char *format;
    const char *rounding;
} Division;

static const Division divisions[] = {
    [BY_DAY] = {"day", "created_at", "day", "yyyy-MM-dd", "||/d"},
    [BY_MONTH] = {"month", "created_at", "month", "yyyy-MM", "||/M"},
    [BY_ACCOUNT] = {.name = "account", .field = "account_id"},
    [BY_TYPE] = {.name = "type", .field = "type"},
    [BY_COUNTERPARTY] = {.name = "counterparty", .field = "counterparty.name"},
};
static const Division by_amount = {.field = "amount.scaled"};

typedef struct {
    Elastic *elastic;
    const Query *query;
    const char *zone;
    bool with_sequences;
} Asking;

const char *totals_grouping_name(Grouping by) {
    return divisions[by].name;
}

static void total_clear(void *data) {
    Total *total = data;
    g_free(total->group);
    g_free(total->currency);
    g_free(total->direction);
    g_free(total->status);
}

GArray *totals_new(void) {
    GArray *totals = g_array_new(FALSE, FALSE, sizeof(Total));
    g_array_set_clear_func(totals, total_clear);
    return totals;
}

int total_compare(const void *a, const void *b) {
    const Total *left = a, *right = b;
    int order = g_strcmp0(left->group, right->group);
    if (order == 0)
        order = strcmp(left->currency, right->currency);
    if (order == 0)
        order = strcmp(left->direction, right->direction);
    return order ? order : strcmp(left->status, right->status);
}

static void write_calendar(GString *out, const char *zone, const Division *division) {
    json_write_member(out, "format", division->format);
    json_write_member(out, "time_zone", zone);
}

static void write_groups(GString *out, const Asking *asking, const Division *division,
                         json_object *after) {
    g_string_append_printf(
        out,
        "\"groups\":{\"composite\":{\"size\":%d,\"sources\":[{\"key\":{\"%s\":{\"field\":\"%s\"",
        GROUPS_PER_REQUEST, division->interval ? "date_histogram" : "terms", division->field);
    if (division->interval) {
        json_write_member(out, "calendar_interval", division->interval);
        write_calendar(out, asking->zone, division);
    } else {
        g_string_append(out, ",\"missing_bucket\":true");
    }
    g_string_append(out, "}}}]");
    if (after)
        g_string_append_printf(out, ",\"after\":%s", json_text(after));
    g_string_append(out, "},\"aggs\":{");
}

// `conditions` is an open array.
static char *write_body(const Asking *asking, const GString *conditions, const Division *division,
                        json_object *after) {
    GString *body = g_string_new(NULL);
    g_string_printf(
        body,
        "{\"size\":0,\"track_total_hits\":false,\"query\":{\"bool\":{\"filter\":%s]}},\"aggs\":{",
        conditions->str);
    if (division->field)
        write_groups(body, asking, division, after);
    static const char *const keys[] = {"amount.currency", "direction", "status"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        g_string_append_printf(body,
                               "\"by\":{\"terms\":{\"field\":\"%s\",\"size\":%d,\"order\":{\"_"
                               "key\":\"asc\"},\"collect_mode\":\"depth_first\"},\"aggs\":{",
                               keys[i], MOST_CURRENCIES);
    if (asking->with_sequences)
        g_string_append(body, "\"sequences\":{\"sum\":{\"field\":\"_seq_no\"}},");
    g_string_append(body, "\"sum\":{\"sum\":{\"field\":\"amount.scaled\"}}}}}}}}");
    return g_string_free(g_string_append(body, division->field ? "}}}}" : "}}"), FALSE);
}

static json_object *part_at(json_object *bucket, size_t place) {
    json_object *parts = json_path(bucket, "by", "buckets", NULL);
    return place < json_length(parts) ? json_object_array_get_idx(parts, place) : NULL;
}

static char *key_of(json_object *bucket) {
    return g_strdup(json_object_get_string(json_member(bucket, "key")));
}

// One that may be inexact is kept as TOTALS_EXACT_BELOW.
static int64_t sum_of(json_object *bucket, const char *name) {
    double value = json_object_get_double(json_path(bucket, name, "value", NULL));
    return value >= 0 ? (int64_t)MIN(value, TOTALS_EXACT_BELOW) : 0;
}

static bool read_rows(GArray *rows, json_object *group, GError **error) {
    bool sound = json_path(group, "by", "buckets", NULL) != NULL;
    json_object *currency = NULL, *direction = NULL, *status = NULL;
    for (size_t i = 0; (currency = part_at(group, i)); i++)
        for (size_t j = 0; (direction = part_at(currency, j)); j++)
            for (size_t k = 0; (status = part_at(direction, k)); k++) {
                Total row = {key_of(json_member(group, "key")),
                             key_of(currency),
                             key_of(direction),
                             key_of(status),
                             json_integer(json_member(status, "doc_count"), 0),
                             (uint64_t)sum_of(status, "sum"),
                             sum_of(status, "sequences")};
                g_array_append_val(rows, row);
                sound &= json_member(status, "sum") && row.count > 0 && row.currency &&
                         strlen(row.currency) == 3 && row.direction && row.status;
            }
    return sound || search_fail_malformed(error);
}

static GArray *ask(const Asking *asking, const GString *conditions, const Division *division,
                   GError **error) {
    g_autoptr(GArray) rows = totals_new();
    g_autoptr(json_object) after = NULL;
    do {
        g_autofree char *body = write_body(asking, conditions, division, after);
        g_autoptr(json_object) reply = search_send(asking->elastic, asking->query, body, error);
        json_object *groups = json_path(reply, "aggregations", "groups", NULL);
        json_object *buckets = json_member(groups, "buckets");
        if (!reply || (!buckets && !read_rows(rows, json_member(reply, "aggregations"), error)))
            return NULL;
        for (size_t i = 0; i < json_length(buckets); i++)
            if (!read_rows(rows, json_object_array_get_idx(buckets, i), error))
                return NULL;
        json_object_put(after);
        after = json_length(buckets) == GROUPS_PER_REQUEST
                    ? json_object_get(json_member(groups, "after_key"))
                    : NULL;
    } while (after);
    return g_steal_pointer(&rows);
}

static void write_period(GString *out, const char *zone, const Division *division,
                         const char *key) {
    g_autofree char *period = g_strconcat(key, division->rounding, NULL);
    clause_write(out, "{'range':{'created_at':{'gte':$,'lte':$", period);
    write_calendar(out, zone, division);
    g_string_append(out, "}}}");
}

static void write_months(GString *out, const GPtrArray *months, const char *zone) {
    clause_open_any(out);
    clause_write(out, "{'match_none':{}}", NULL);
    for (guint i = 0; i < months->len; i++)
        write_period(out, zone, &divisions[BY_MONTH], months->pdata[i]);
    clause_close(out);
}

static void narrow(GString *conditions, const Asking *asking, const Division *division,
                   const Total *row) {
    clause_write(conditions, "{'term':{'amount.currency':$}}", row->currency);
    clause_write(conditions, "{'term':{'direction':$}}", row->direction);
    clause_write(conditions, "{'term':{'status':$}}", row->status);
    if (division->interval) {
        write_period(conditions, asking->zone, division, row->group);
    } else if (row->group) {
        clause_write(conditions, "{'term':{", NULL);
        json_write_member(conditions, division->field, row->group);
        g_string_append(conditions, "}}");
    } else if (division->field) {
        clause_write(conditions, "{'bool':{'must_not':{'exists':{'field':$}}}}", division->field);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): three levels at most
static GArray *ask_exactly(const Asking *asking, const GString *conditions,
                           const Division *division, GError **error) {
    g_autoptr(GArray) rows = ask(asking, conditions, division, error);
    for (guint i = 0; rows && i < rows->len; i++) {
        Total *row = &g_array_index(rows, Total, i);
        if (division == &by_amount) {
            row->scaled = g_ascii_strtoull(row->group ? row->group : "0", NULL, 10);
            row->scaled *= (uint64_t)row->count;
        } else if (row->scaled >= (uint64_t)TOTALS_EXACT_BELOW) {
            g_autoptr(GString) narrower = g_string_new(conditions->str);
            narrow(narrower, asking, division, row);
            g_autoptr(GArray) slices = ask_exactly(
                asking, narrower, division == &divisions[BY_DAY] ? &by_amount : &divisions[BY_DAY],
                error);
            if (!slices)
                return NULL;
            row->scaled = row->count = row->sequences = 0;
            for (guint j = 0; j < slices->len; j++) {
                row->count += g_array_index(slices, Total, j).count;
                row->scaled += g_array_index(slices, Total, j).scaled;
                row->sequences += g_array_index(slices, Total, j).sequences;
            }
        }
    }
    return g_steal_pointer(&rows);
}

GArray *totals_fetch(Elastic *elastic, TotalsPlan plan, GError **error) {
    g_autoptr(GString) conditions = g_string_new("[");
    query_write_conditions(conditions, plan.query, plan.spelling);
    return ask_exactly(&(Asking){elastic, plan.query, plan.zone, false}, conditions,
                       &divisions[plan.by], error);
}

GArray *totals_fetch_months(Elastic *elastic, TotalsPlan plan, const GPtrArray *months,
                            GError **error) {
    g_autoptr(GString) conditions = g_string_new("[");
    query_write_conditions(conditions, plan.query, plan.spelling);
    write_months(conditions, months, plan.zone);
    return ask_exactly(&(Asking){elastic, plan.query, plan.zone, true}, conditions,
                       &divisions[BY_MONTH], error);
}
