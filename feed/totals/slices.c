#include "feed/totals/slices.h"

#include "feed/search/clause.h"
#include "indexer/generation/mapping.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum {
    MOST_CURRENCIES = 26 * 26 * 26,
    MOST_PERIODS = 200, // each is two clauses, and a query may have 1,024
    DOUBLE_STEP = 128,  // a double holds every multiple of this that can be an amount
};

static const struct {
    const char *field;    // unless it is by a date
    const char *interval; // for dates
    int longest_hours;
    size_t date_length; // how much of the interval's start names it
} groupings[BY_COUNT] = {
    [BY_DAY] = {NULL, "day", 26, sizeof "2026-03-02" - 1},
    [BY_MONTH] = {NULL, "month", 31 * 24 + 2, sizeof "2026-03" - 1},
    [BY_ACCOUNT] = {.field = "account_id"},
    [BY_TYPE] = {.field = "type"},
    [BY_COUNTERPARTY] = {.field = "counterparty.name"},
    [BY_CATEGORY] = {.field = "category"},
};

// What divides every group. A key has these members, "group", and one for each cut.
enum { CURRENCY, DIRECTION, STATUS, FEE_CURRENCY, KIND_COUNT };
static const char *const kinds[KIND_COUNT] = {"amount.currency", "direction", "status",
                                              "fee.currency"};
static const char *const cut_names[MOST_CUTS] = {"cut1", "cut2", "cut3"};

// A tree's key for no fee. It sorts before every currency, as a page's null does.
#define NO_FEE "-"

static const struct {
    const char *aggregation, *field;
} measures[MEASURE_COUNT] = {{"sum", "amount.scaled"}, {"fees", "fee.scaled"}};

// ---- Requests. These take the values that they are given.

static json_object *parsed(const char *text) {
    return text ? tree_parse(text, strlen(text)) : NULL;
}

static json_object *of_field(const char *aggregation, const char *field) {
    return tree_object(aggregation, tree_object("field", tree_new_string(field)));
}

// Every level of buckets is named "by", so that all are read alike.
static json_object *buckets(const char *aggregation, json_object *options, json_object *inner) {
    return tree_object("by", tree_object(aggregation, options, "aggs", inner));
}

static json_object *sums(const Slicing *slicing) {
    json_object *figures =
        tree_object("sequences", slicing->with_sequences ? of_field("sum", "_seq_no") : NULL);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
        tree_put(figures, measures[measure].aggregation, of_field("sum", measures[measure].field));
    return figures;
}

static json_object *last_written(void) {
    json_object *options =
        tree_object("size", tree_new_integer(1), "sort",
                    tree_array(tree_object("_seq_no", tree_new_string("desc"))),
                    "seq_no_primary_term", tree_new_boolean(true), "_source",
                    tree_array(tree_new_string("amount"), tree_new_string("status")));
    return tree_object("top_hits", options);
}

// A key is a whole timestamp, so that it reads back as it was where a day has no midnight, or two.
static json_object *calendar(TotalsPlan plan) {
    return tree_object("field", tree_new_string(totals_date_field(plan)), "calendar_interval",
                       tree_new_string(groupings[plan.by].interval), "format",
                       tree_new_string("strict_date_time"), "time_zone",
                       tree_new_string(totals_zone(plan)));
}

static json_object *source_of_cut(const Slicing *slicing, int64_t length_ms) {
    if (length_ms == 0)
        return of_field("terms", measures[slicing->measure].field);
    g_autofree char *length = g_strdup_printf("%" PRId64 "ms", length_ms);
    return tree_object("date_histogram",
                       tree_object("field", tree_new_string(totals_date_field(slicing->plan)),
                                   "fixed_interval", tree_new_string(length)));
}

static json_object *source_of_terms(const char *field) {
    return tree_object("terms", tree_object("field", tree_new_string(field), "missing_bucket",
                                            tree_new_boolean(true)));
}

// A new string; NULL if it is by a date, or by nothing.
static char *field_of_group(TotalsPlan plan) {
    const char *key = totals_attribute_key(plan);
    return key ? mapping_attribute_field(key) : g_strdup(groupings[plan.by].field);
}

static json_object *source_of_group(TotalsPlan plan) {
    g_autofree char *field = field_of_group(plan);
    return field ? source_of_terms(field) : tree_object("date_histogram", calendar(plan));
}

// Undivided rows and months are few, and come without pages.
static bool is_paged(Grouping by) {
    return by != BY_NOTHING && by != BY_MONTH;
}

// The engine's time for a tree grows with the square of its rows, and a day can have dozens.
static int groups_per_tree(Grouping by) {
    return by == BY_DAY ? 800 : 2000;
}

static json_object *tree_of_rows(const Slicing *slicing, const char *place) {
    TotalsPlan plan = slicing->plan;
    json_object *tree = sums(slicing);
    for (size_t i = KIND_COUNT; i-- > 0;) {
        json_object *terms = tree_object("field", tree_new_string(kinds[i]), "size",
                                         tree_new_integer(MOST_CURRENCIES), "order",
                                         tree_object("_key", tree_new_string("asc")),
                                         "collect_mode", tree_new_string("depth_first"));
        if (i == FEE_CURRENCY)
            tree_put(terms, "missing", tree_new_string(NO_FEE));
        tree = buckets("terms", terms, tree);
    }
    if (plan.by == BY_NOTHING)
        return tree;
    if (slicing->with_sequences)
        tree_put(tree, "last", last_written());
    if (!is_paged(plan.by)) {
        json_object *months = calendar(plan);
        tree_put(months, "min_doc_count", tree_new_integer(1));
        return buckets("date_histogram", months, tree);
    }
    json_object *page =
        tree_object("sources", tree_array(tree_object("group", source_of_group(plan))), "size",
                    tree_new_integer(groups_per_tree(plan.by)), "after", parsed(place));
    return buckets("composite", page, tree);
}

// A tree's place names only a group, and "~" comes after every kind of it.
static json_object *place_of_page(const char *place) {
    json_object *key = parsed(place);
    if (key && !tree_member(key, kinds[STATUS]))
        for (size_t i = 0; i < KIND_COUNT; i++)
            tree_put(key, kinds[i], tree_new_string("~"));
    return key;
}

static json_object *page_of_slices(const Slicing *slicing, const char *place) {
    g_assert(slicing->cuts.count <= MOST_CUTS);
    json_object *sources = json_object_new_array();
    if (slicing->plan.by != BY_NOTHING)
        tree_push(sources, tree_object("group", source_of_group(slicing->plan)));
    for (size_t i = 0; i < KIND_COUNT; i++)
        tree_push(sources, tree_object(kinds[i], source_of_terms(kinds[i])));
    for (size_t i = 0; i < slicing->cuts.count; i++)
        tree_push(sources,
                  tree_object(cut_names[i], source_of_cut(slicing, slicing->cuts.lengths_ms[i])));
    json_object *page = tree_object("sources", sources, "size", tree_new_integer(SLICES_PER_PAGE),
                                    "after", place_of_page(place));
    json_object *figures = sums(slicing);
    tree_put(figures, "times", of_field("stats", totals_date_field(slicing->plan)));
    return buckets("composite", page, figures);
}

// `field` has one of the values that the slices' keys have as `member`.
static json_object *among_values(const GPtrArray *slices, const char *member, const char *field) {
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_object *values = json_object_new_array();
    bool missing = false;
    for (guint i = 0; i < slices->len; i++) {
        const char *value = tree_string(tree_member(((Slice *)slices->pdata[i])->key, member));
        if (!value)
            missing = true;
        else if (g_hash_table_add(seen, (char *)value))
            tree_push(values, tree_new_string(value));
    }
    json_object *alternatives = tree_array(tree_object("terms", tree_object(field, values)));
    if (missing)
        tree_push(alternatives,
                  tree_object("bool", tree_object("must_not", of_field("exists", field))));
    return clause_any(alternatives);
}

static int compare_starts(const void *a, const void *b) {
    const Slice *left = *(Slice *const *)a, *right = *(Slice *const *)b;
    return (left->first_ms > right->first_ms) - (left->first_ms < right->first_ms);
}

// Ranges that cover slices in the order of their starts, and every gap up to `gap_ms`. NULL if that
// takes too many.
static json_object *cover(const GPtrArray *slices, const char *field, int64_t gap_ms) {
    g_autoptr(json_object) ranges = json_object_new_array();
    for (guint i = 0; i < slices->len;) {
        if (tree_length(ranges) == MOST_PERIODS)
            return NULL;
        Slice *const *each = (Slice *const *)slices->pdata;
        int64_t first_ms = each[i]->first_ms, last_ms = each[i]->last_ms;
        for (i++; i < slices->len && each[i]->first_ms - last_ms <= gap_ms; i++)
            last_ms = MAX(last_ms, each[i]->last_ms);
        json_object *bounds =
            tree_object("gte", tree_new_integer(first_ms), "lte", tree_new_integer(last_ms),
                        "format", tree_new_string("epoch_millis"));
        tree_push(ranges, clause_range(field, bounds));
    }
    return g_steal_pointer(&ranges);
}

static json_object *among_times(const GPtrArray *slices, const char *field) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, (GPtrArray *)slices, NULL, NULL);
    g_ptr_array_sort(sorted, compare_starts);
    json_object *ranges = NULL;
    for (int64_t gap_ms = 1; !ranges; gap_ms *= 2)
        ranges = cover(sorted, field, gap_ms);
    return clause_any(ranges);
}

static json_object *ask(const Slicing *slicing, json_object *aggregations, bool counting,
                        GError **error) {
    TotalsPlan plan = slicing->plan;
    json_object *conditions = query_conditions(plan.query);
    tree_push(conditions, json_object_get(slicing->only));
    if (slicing->within) {
        g_assert(slicing->within->len > 0);
        if (((Slice *)slicing->within->pdata[0])->last_ms > 0)
            tree_push(conditions, among_times(slicing->within, totals_date_field(plan)));
        for (size_t i = 0; i < KIND_COUNT; i++)
            tree_push(conditions, among_values(slicing->within, kinds[i], kinds[i]));
        g_autofree char *field = field_of_group(plan);
        if (field)
            tree_push(conditions, among_values(slicing->within, "group", field));
    }
    json_object *body =
        tree_object("size", tree_new_integer(0), "track_total_hits", tree_new_boolean(counting),
                    "query", clause_all(conditions), "aggs", aggregations);
    return search_send(slicing->elastic, plan.query, body, error);
}

// ---- Replies

static void slice_free(void *data) {
    Slice *slice = data;
    total_clear(&slice->total);
    json_object_put(slice->key);
    g_free(slice);
}

// One that may be inexact is kept as TOTALS_EXACT_BELOW.
static int64_t sequences_of(json_object *parent) {
    double value = json_object_get_double(tree_path(parent, "sequences", "value", NULL));
    return value >= 0 ? (int64_t)MIN(value, TOTALS_EXACT_BELOW) : 0;
}

static Witness witness_of(json_object *parent) {
    json_object *hits = tree_path(parent, "last", "hits", "hits", NULL);
    if (tree_length(hits) == 0)
        return (Witness){-1, -1};
    json_object *hit = json_object_array_get_idx(hits, 0);
    static const char *const members[] = {"_index", "_id", "_primary_term", "_source"};
    uLong digest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        const char *text = tree_text(tree_member(hit, members[i]));
        digest = crc32_z(digest, (const Bytef *)text, strlen(text));
    }
    return (Witness){tree_integer(tree_member(hit, "_seq_no"), -1), (int64_t)digest};
}

// NULL if the bucket is not sound.
static Slice *add_slice(GPtrArray *slices, Grouping by, const char *group,
                        const char *const kind[KIND_COUNT], json_object *bucket) {
    int64_t count = tree_integer(tree_member(bucket, "doc_count"), 0);
    if (count <= 0 || !kind[CURRENCY] || strlen(kind[CURRENCY]) != 3 || !kind[DIRECTION] ||
        !kind[STATUS] || (kind[FEE_CURRENCY] && strlen(kind[FEE_CURRENCY]) != 3))
        return NULL;
    size_t length = groupings[by].date_length;
    Slice *slice = g_new(Slice, 1);
    *slice = (Slice){.total = {.group = length ? g_strndup(group, length) : g_strdup(group),
                               .currency = g_strdup(kind[CURRENCY]),
                               .direction = g_strdup(kind[DIRECTION]),
                               .status = g_strdup(kind[STATUS]),
                               .fee_currency = g_strdup(kind[FEE_CURRENCY]),
                               .count = count,
                               .sequences = sequences_of(bucket)}};
    g_ptr_array_add(slices, slice);
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        json_object *sum = tree_path(bucket, measures[measure].aggregation, "value", NULL);
        double value = json_object_get_double(sum);
        if (!sum || !(value >= 0 && value < 0x1p127))
            return NULL;
        if (value < TOTALS_EXACT_BELOW)
            slice->total.scaled[measure] = (uint64_t)value;
        else
            slice->inexact[measure] = value;
    }
    return slice;
}

static json_object *buckets_of(json_object *parent) {
    json_object *list = tree_path(parent, "by", "buckets", NULL);
    return json_object_is_type(list, json_type_array) ? list : NULL;
}

static size_t bucket_count(json_object *parent) {
    return tree_length(buckets_of(parent));
}

static json_object *bucket_at(json_object *parent, size_t place) {
    return place < bucket_count(parent) ? json_object_array_get_idx(buckets_of(parent), place)
                                        : NULL;
}

static const char *text_of(json_object *object, const char *name) {
    return tree_string(tree_member(object, name));
}

// Gives a row of a tree what it takes to ask for it again.
static bool locate(Slice *slice, Grouping by, const char *group,
                   const char *const kind[KIND_COUNT]) {
    slice->key = tree_object("group", tree_new_string(group));
    for (size_t i = 0; i < KIND_COUNT; i++)
        tree_put(slice->key, kinds[i], tree_new_string(kind[i]));
    if (!groupings[by].interval)
        return true;
    g_autoptr(GDateTime) start = group ? g_date_time_new_from_iso8601(group, NULL) : NULL;
    if (!start)
        return false;
    slice->first_ms = g_date_time_to_unix(start) * 1000;
    slice->last_ms = slice->first_ms + (int64_t)groupings[by].longest_hours * 3600 * 1000;
    return true;
}

// What the buckets above a level of a tree have said.
typedef struct {
    Grouping by;
    const char *group;
    Witness witness;
    const char *kind[KIND_COUNT];
} Branch;

static bool read_leaf(GPtrArray *slices, Branch branch, json_object *bucket) {
    if (g_strcmp0(branch.kind[FEE_CURRENCY], NO_FEE) == 0)
        branch.kind[FEE_CURRENCY] = NULL;
    Slice *slice = add_slice(slices, branch.by, branch.group, branch.kind, bucket);
    if (!slice)
        return false;
    slice->total.witness = branch.witness;
    if (slice->inexact[MEASURE_AMOUNT] == 0 && slice->inexact[MEASURE_FEE] == 0)
        return true;
    return locate(slice, branch.by, branch.group, branch.kind);
}

// NOLINTNEXTLINE(misc-no-recursion): KIND_COUNT deep
static bool read_branch(GPtrArray *slices, Branch branch, size_t level, json_object *parent) {
    if (level == KIND_COUNT)
        return read_leaf(slices, branch, parent);
    for (size_t i = 0; i < bucket_count(parent); i++) {
        branch.kind[level] = text_of(bucket_at(parent, i), "key");
        if (!read_branch(slices, branch, level + 1, bucket_at(parent, i)))
            return false;
    }
    return buckets_of(parent) != NULL;
}

static bool read_group(GPtrArray *slices, Grouping by, json_object *bucket) {
    const char *group = is_paged(by) ? text_of(tree_member(bucket, "key"), "group")
                                     : text_of(bucket, "key_as_string");
    if (!group && groupings[by].interval)
        return false;
    return read_branch(slices, (Branch){by, group, witness_of(bucket), {0}}, 0, bucket);
}

static GPtrArray *read_tree(Grouping by, json_object *root, GError **error) {
    g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func(slice_free);
    bool sound = buckets_of(root) != NULL;
    if (by == BY_NOTHING)
        sound = read_group(slices, by, root);
    else
        for (size_t i = 0; sound && i < bucket_count(root); i++)
            sound = read_group(slices, by, bucket_at(root, i));
    if (!sound) {
        search_fail_malformed(error);
        return NULL;
    }
    return g_steal_pointer(&slices);
}

// Too many buckets are a 400 from Elasticsearch and a 503 from OpenSearch. If the cause was
// another, the flat page that follows meets it too.
static json_object *ask_for_tree(const Slicing *slicing, json_object *aggregations, bool counting,
                                 GError **error) {
    GError *cause = NULL;
    json_object *reply = ask(slicing, aggregations, counting, &cause);
    int status = elastic_status(slicing->elastic);
    if (cause && status != 400 && status != 503)
        g_propagate_error(error, cause);
    else
        g_clear_error(&cause);
    return reply;
}

GPtrArray *slices_fetch_tree(const Slicing *slicing, char **place, GError **error) {
    g_autoptr(json_object) after = parsed(*place);
    if (tree_member(after, kinds[STATUS]))
        return NULL;
    Grouping by = slicing->plan.by;
    g_autoptr(json_object) reply =
        ask_for_tree(slicing, tree_of_rows(slicing, *place), false, error);
    if (!reply)
        return NULL;
    json_object *root = tree_member(reply, "aggregations");
    GPtrArray *slices = read_tree(by, root, error);
    if (!slices)
        return NULL;
    g_clear_pointer(place, g_free);
    json_object *last = is_paged(by) ? bucket_at(root, groups_per_tree(by) - 1) : NULL;
    *place = last ? g_strdup(tree_text(tree_member(last, "key"))) : NULL;
    return slices;
}

// The same clause. An aggregation's filter would otherwise try each of its ranges on every
// document, and each would cost as much as the fingerprint.
static json_object *from_the_index(json_object *clause) {
    return tree_object("function_score", tree_object("query", json_object_get(clause), "min_score",
                                                     tree_new_integer(0)));
}

GPtrArray *slices_fetch_months(const Slicing *slicing, int64_t sequence, Months *months,
                               GError **error) {
    json_object *aggregations = tree_of_rows(slicing, NULL);
    if (slicing->only) {
        json_object *only =
            tree_object("filter", from_the_index(slicing->only), "aggs", aggregations);
        json_object *written =
            tree_object("term", tree_object("_seq_no", tree_new_integer(sequence)));
        json_object *witness =
            tree_object("filter", written, "aggs", tree_object("last", last_written()));
        aggregations =
            tree_object("only", only, "witness", witness, "sequences", of_field("sum", "_seq_no"));
    }
    Slicing all = {.elastic = slicing->elastic, .plan = slicing->plan};
    g_autoptr(json_object) reply = ask_for_tree(&all, aggregations, true, error);
    if (!reply)
        return NULL;
    json_object *root = tree_member(reply, "aggregations");
    months->count = tree_integer(tree_path(reply, "hits", "total", "value", NULL), -1);
    months->sequences = sequences_of(root);
    months->digest = witness_of(tree_member(root, "witness")).digest;
    return read_tree(BY_MONTH, slicing->only ? tree_member(root, "only") : root, error);
}

// The member of a key that holds its amount, or NULL.
static const char *amount_cut(Cuts cuts) {
    return cuts.count > 0 && cuts.lengths_ms[cuts.count - 1] == 0 ? cut_names[cuts.count - 1]
                                                                  : NULL;
}

static bool read_slice(GPtrArray *slices, const Slicing *slicing, json_object *bucket) {
    json_object *key = tree_member(bucket, "key");
    const char *kind[] = {text_of(key, kinds[CURRENCY]), text_of(key, kinds[DIRECTION]),
                          text_of(key, kinds[STATUS]), text_of(key, kinds[FEE_CURRENCY])};
    Slice *slice = add_slice(slices, slicing->plan.by, text_of(key, "group"), kind, bucket);
    if (!slice)
        return false;
    slice->key = json_object_get(key);
    slice->first_ms = json_object_get_int64(tree_path(bucket, "times", "min", NULL));
    slice->last_ms = json_object_get_int64(tree_path(bucket, "times", "max", NULL));
    const char *cut = amount_cut(slicing->cuts);
    int64_t amount = cut ? tree_integer(tree_member(key, cut), -1) : 0;
    if (cut) {
        slice->total.scaled[slicing->measure] = (MoneySum)amount * (uint64_t)slice->total.count;
        slice->inexact[slicing->measure] = 0;
    }
    return amount >= 0 && slice->first_ms > 0 && slice->first_ms <= slice->last_ms;
}

char *slice_path(const Slice *slice, size_t cuts) {
    g_assert(cuts <= MOST_CUTS);
    GString *path = g_string_new(tree_text(tree_member(slice->key, "group")));
    for (size_t i = 0; i < KIND_COUNT + cuts; i++) {
        const char *member = i < KIND_COUNT ? kinds[i] : cut_names[i - KIND_COUNT];
        g_string_append_printf(path, " %s", tree_text(tree_member(slice->key, member)));
    }
    return g_string_free(path, FALSE);
}

static Slice *last_of(const GPtrArray *slices) {
    g_assert(slices->len > 0);
    return slices->pdata[slices->len - 1];
}

// The engine reads a place's amount through a double, so a page ends at one that a double holds.
static char *end_at_round_amount(GPtrArray *slices, Cuts cuts) {
    const char *cut = amount_cut(cuts);
    g_autoptr(json_object) place = json_object_get(last_of(slices)->key);
    g_autofree char *parent = slice_path(last_of(slices), cuts.count - 1);
    int64_t amount = tree_integer(tree_member(place, cut), 0) / DOUBLE_STEP * DOUBLE_STEP;
    while (slices->len > 0 && tree_integer(tree_member(last_of(slices)->key, cut), 0) > amount) {
        g_autofree char *own = slice_path(last_of(slices), cuts.count - 1);
        if (!g_str_equal(own, parent))
            break;
        g_ptr_array_remove_index(slices, slices->len - 1);
    }
    tree_put(place, cut, tree_new_integer(amount));
    return g_strdup(tree_text(place));
}

// Were a group divided between two pages, an operation whose status changed could be on both.
static char *end_at_whole_group(GPtrArray *slices) {
    guint kept = slices->len;
    while (kept > 0 && g_strcmp0(((Slice *)slices->pdata[kept - 1])->total.group,
                                 last_of(slices)->total.group) == 0)
        kept--;
    if (kept > 0)
        g_ptr_array_set_size(slices, (gint)kept);
    return g_strdup(tree_text(last_of(slices)->key));
}

GPtrArray *slices_fetch_page(const Slicing *slicing, char **place, GError **error) {
    g_autoptr(json_object) reply = ask(slicing, page_of_slices(slicing, *place), false, error);
    if (!reply)
        return NULL;
    g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func(slice_free);
    json_object *root = tree_member(reply, "aggregations");
    bool sound = buckets_of(root) != NULL;
    for (size_t i = 0; sound && i < bucket_count(root); i++)
        sound = read_slice(slices, slicing, bucket_at(root, i));
    if (!sound) {
        search_fail_malformed(error);
        return NULL;
    }
    g_clear_pointer(place, g_free);
    if (slices->len >= SLICES_PER_PAGE)
        *place = amount_cut(slicing->cuts) ? end_at_round_amount(slices, slicing->cuts)
                                           : end_at_whole_group(slices);
    return g_steal_pointer(&slices);
}
