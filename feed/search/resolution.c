// The steps are tried in order, each only if it has a reading of its own. The first that finds
// something is used, unless that is a stray row or three and its rival finds several times more.
// The choice rests only on such counts, so it does not depend on a page's size or order. A list
// counts the rows of its own first page, and so a text that matches as typed costs one request.
#include "feed/search/resolution.h"

#include "aggregator/source/attribute_settings.h"
#include "feed/search/attributes.h"
#include "feed/search/box/box.h"
#include "feed/search/clause.h"
#include "feed/search/typos.h"

enum { MOST_STRAY_ROWS = 3, EXPLAINED_ROWS = 3 };

// How many times more a rival must find, if the rows have the last word whole or only its start.
enum { MARGIN_OVER_WHOLE = 6, MARGIN_OVER_START = 3 };

struct Resolution {
    Query *filters;        // without the text and the window
    json_object *declared; // attributes, by the settings
    Box *box;
    int64_t window_ms;
    Pin pin;
    Typos *typos[STEP_COUNT]; // of the steps that were tried
    Query *query;             // NULL until it is settled
    Outcome outcome;
};

Resolution *resolution_new(const Selection *selection, const Settings *settings, GError **error) {
    g_autoptr(Resolution) resolution = g_new0(Resolution, 1);
    resolution->pin = selection->pin;
    resolution->outcome.read_as = json_object_new_array();
    resolution->declared = attribute_settings_json(settings, NULL);
    resolution->filters = selection_query(selection, settings, &resolution->window_ms, error);
    if (!resolution->filters)
        return NULL;
    g_autoptr(GDateTime) now = g_date_time_new_now(selection->zone);
    Surroundings surroundings = {
        .lexicon = selection->lexicon, .zone = selection->zone, .query = resolution->filters};
    g_date_set_dmy(&surroundings.today, (GDateDay)g_date_time_get_day_of_month(now),
                   (GDateMonth)g_date_time_get_month(now), (GDateYear)g_date_time_get_year(now));
    resolution->box = box_read(selection->text, &surroundings, error);
    if (resolution->box)
        return g_steal_pointer(&resolution);
    if (selection->text_name)
        g_prefix_error(error, "%s: ", selection->text_name);
    return NULL;
}

void resolution_free(Resolution *resolution) {
    g_clear_pointer(&resolution->filters, query_free);
    g_clear_pointer(&resolution->query, query_free);
    g_clear_pointer(&resolution->box, box_free);
    for (Step step = 0; step < STEP_COUNT; step++)
        g_clear_pointer(&resolution->typos[step], typos_free);
    json_object_put(resolution->outcome.read_as);
    json_object_put(resolution->outcome.unsearched);
    json_object_put(resolution->declared);
    g_free(resolution);
}

// ---- One step

static int64_t window_at(const Resolution *resolution, Step step) {
    return box_names_date(resolution->box, step) ? 0 : resolution->window_ms;
}

static Query *query_at(const Resolution *resolution, Step step) {
    Query *query = query_copy(resolution->filters);
    if (window_at(resolution, step))
        query_require_period(query, resolution->window_ms, INT64_MAX);
    box_apply(resolution->box, step, query);
    return query;
}

static void settle_on(Resolution *resolution, Step step) {
    g_clear_pointer(&resolution->query, query_free);
    resolution->query = query_at(resolution, step);
    resolution->outcome.step = step;
    resolution->outcome.window_ms = window_at(resolution, step);
}

// Whether the step is the first to forgive as much as it does.
static bool forgives_more(Step step) {
    return step_facts[step].slips > 0 && step != STEP_LOOSE;
}

// Gives the box the close spellings that the step needs.
static bool find_typos(Resolution *resolution, Elastic *elastic, Step step, GError **error) {
    for (Step each = 0; each < STEP_COUNT; each++) {
        if (!step_includes(step, each) || !forgives_more(each) || resolution->typos[each])
            continue;
        g_auto(GStrv) words = box_list_forgiven(resolution->box, each);
        resolution->typos[each] =
            typos_find(elastic, resolution->filters, (const char *const *)words,
                       step_facts[each].slips, error);
        if (!resolution->typos[each])
            return false;
        for (char **word = words; *word; word++)
            box_forgive(resolution->box, each, *word, typos_clause(resolution->typos[each], *word));
    }
    return true;
}

static bool fetch(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                  GError **error) {
    page_clear(page);
    plan.step = step_facts[resolution->outcome.step].code;
    plan.verbatim &= resolution->outcome.step <= STEP_TYPED; // a guess is explained by its rows
    return page_fetch(elastic, resolution->query, plan, page, error);
}

static bool fetch_at(Resolution *resolution, Elastic *elastic, Step step, PagePlan plan, Page *page,
                     GError **error) {
    if (!find_typos(resolution, elastic, step, error))
        return false;
    settle_on(resolution, step);
    return fetch(resolution, elastic, plan, page, error);
}

// ---- Choosing a step

static bool has_word_whole(const Resolution *resolution, Elastic *elastic, const char *word,
                           bool *has, GError **error) {
    g_autoptr(Query) query = query_copy(resolution->query);
    query_require(query, clause_any(clause_word(word)));
    g_auto(Page) page = {0};
    if (!page_fetch(elastic, query, (PagePlan){.size = 1}, &page, error))
        return false;
    *has = page.documents->len > 0;
    return true;
}

static bool yield_to_rival(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                           GError **error) {
    Step rival = step_facts[resolution->outcome.step].rival;
    size_t rows = page->documents->len;
    if (rival == STEP_LITERAL || rows > MOST_STRAY_ROWS || page->next_cursor)
        return true;
    if (!find_typos(resolution, elastic, rival, error))
        return false;
    if (!box_loosens(resolution->box, rival))
        return true;
    g_autoptr(Query) query = query_at(resolution, rival);
    g_auto(Page) more = {0};
    if (!page_fetch(elastic, query, (PagePlan){.size = rows * MARGIN_OVER_WHOLE}, &more, error))
        return false;
    if (more.documents->len <= rows * MARGIN_OVER_START)
        return true;
    const char *last = box_last_word(resolution->box);
    bool is_whole = true;
    if (last && !has_word_whole(resolution, elastic, last, &is_whole, error))
        return false;
    bool is_short = last && g_utf8_strlen(last, -1) < BOX_SHORTEST_STRAY;
    if (is_whole && (is_short || !more.next_cursor))
        return true;
    return fetch_at(resolution, elastic, rival, plan, page, error);
}

// If nothing is found, it settles on the text as typed.
static bool climb(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                  GError **error) {
    for (Step step = STEP_TYPED; step < STEP_COUNT; step++) {
        if (step == STEP_CLOSE)
            continue;
        if (!find_typos(resolution, elastic, step, error))
            return false;
        if (step > STEP_TYPED && !box_loosens(resolution->box, step))
            continue;
        if (!fetch_at(resolution, elastic, step, plan, page, error))
            return false;
        if (page->documents->len > 0)
            return yield_to_rival(resolution, elastic, plan, page, error);
    }
    settle_on(resolution, STEP_TYPED);
    return true;
}

static bool choose(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                   GError **error) {
    Pin pin = resolution->pin;
    if (pin.kind == PIN_EXACT || pin.kind == PIN_READING ||
        (pin.kind == PIN_SPELLING && pin.step == STEP_TYPED))
        return fetch_at(resolution, elastic, pin.step, plan, page, error);
    if (!climb(resolution, elastic, plan, page, error))
        return false;
    // Several steps have one spelling, so the one that a list meant by it is found by climbing too.
    if (pin.kind == PIN_NONE ||
        g_str_equal(step_facts[resolution->outcome.step].spelling, step_facts[pin.step].spelling))
        return true;
    return fetch_at(resolution, elastic, pin.step, plan, page, error);
}

// ---- Saying what was done

static bool look_before_window(Resolution *resolution, Elastic *elastic, GError **error) {
    g_autoptr(Query) query = query_copy(resolution->filters);
    query_require_period(query, INT64_MIN, resolution->outcome.window_ms - 1);
    box_apply(resolution->box, MIN(resolution->outcome.step, STEP_TYPED), query);
    g_auto(Page) page = {0};
    if (!page_fetch(elastic, query, (PagePlan){.size = 1}, &page, error))
        return false;
    resolution->outcome.older = page.documents->len > 0 ? OLDER_MATCHES : OLDER_NONE;
    return true;
}

// For the first rows of the first row's organization, the names of the readings that each matches.
static json_object *ask_matched(const Resolution *resolution, Elastic *elastic,
                                const GPtrArray *documents, GError **error) {
    const char *ids[EXPLAINED_ROWS + 1] = {0};
    for (guint i = 0; i < MIN(documents->len, EXPLAINED_ROWS); i++)
        ids[i] = tree_string(tree_member(documents->pdata[i], "operation_id"));
    const char *organization = tree_string(tree_member(documents->pdata[0], "organization_id"));
    g_autoptr(Scope) scope =
        scope_new((const char *[]){organization, NULL}, query_scope(resolution->filters)->accounts);
    g_autoptr(Query) query = query_new(query_prefix(resolution->filters), scope);
    query_require_any(query, "operation_id", ids);
    // Clauses that need not hold and give no score are run only on the rows that are returned.
    json_object *rows = tree_object(
        "bool", tree_object("filter", query_conditions(query), "should",
                            box_name_readings(resolution->box, resolution->outcome.step)));
    g_autoptr(json_object) reply = search_send(
        elastic, query, tree_object("_source", tree_new_boolean(false), "query", clause_all(rows)),
        error);
    if (!reply)
        return NULL;
    json_object *hits = tree_path(reply, "hits", "hits", NULL), *matched = json_object_new_array();
    for (size_t i = 0; i < tree_length(hits); i++)
        tree_push(matched, json_object_get(
                               tree_member(json_object_array_get_idx(hits, i), "matched_queries")));
    return matched;
}

// The last step that forgave a word knows best what it meant.
static bool correct(const Resolution *resolution, Elastic *elastic, const GPtrArray *documents,
                    GHashTable *corrections, GError **error) {
    for (Step step = 0; step < STEP_COUNT; step++) {
        if (!resolution->typos[step] || !step_includes(resolution->outcome.step, step) ||
            !box_loosens(resolution->box, step))
            continue;
        g_autoptr(GHashTable) found =
            typos_correct(elastic, resolution->filters, resolution->typos[step], documents, error);
        if (!found)
            return false;
        GHashTableIter each;
        g_hash_table_iter_init(&each, found);
        for (void *word, *meant; g_hash_table_iter_next(&each, &word, &meant);)
            g_hash_table_insert(corrections, g_strdup(word), g_strdup(meant));
    }
    return true;
}

// `documents` are the first that were found.
static bool describe(Resolution *resolution, Elastic *elastic, const GPtrArray *documents,
                     GError **error) {
    Outcome *outcome = &resolution->outcome;
    g_autoptr(json_object) matched = NULL;
    g_autoptr(GHashTable) corrections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (outcome->step > STEP_TYPED && documents->len > 0) {
        matched = ask_matched(resolution, elastic, documents, error);
        if (!matched)
            return false;
        if (!correct(resolution, elastic, documents, corrections, error))
            return false;
    }
    json_object_put(outcome->read_as);
    outcome->read_as = box_describe(resolution->box, outcome->step, matched, corrections);
    return true;
}

static bool settle(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                   GError **error) {
    if (!choose(resolution, elastic, plan, page, error))
        return false;
    if (!describe(resolution, elastic, page->documents, error))
        return false;
    bool has_match = page->documents->len > 0 && resolution->outcome.step <= STEP_TYPED;
    if (has_match)
        return true;
    resolution->outcome.unsearched =
        attributes_unsearched(elastic, resolution->filters, resolution->declared, error);
    if (!resolution->outcome.unsearched)
        return false;
    if (!resolution->outcome.window_ms || resolution->pin.kind == PIN_READING)
        return true;
    return look_before_window(resolution, elastic, error);
}

// ---- The ways in

static Step unguessed_step(const Resolution *resolution) {
    return resolution->pin.kind == PIN_NONE ? STEP_TYPED : resolution->pin.step;
}

static bool settle_without_page(Resolution *resolution, Elastic *elastic, GError **error) {
    Step step = unguessed_step(resolution);
    if (box_is_blank(resolution->box) ||
        (resolution->pin.kind == PIN_READING && step <= STEP_TYPED)) {
        settle_on(resolution, step);
        return describe(resolution, elastic, &(GPtrArray){0}, error);
    }
    g_auto(Page) page = {0};
    return settle(resolution, elastic, (PagePlan){.size = MOST_STRAY_ROWS}, &page, error);
}

bool resolution_settle(Resolution *resolution, Elastic *elastic, GError **error) {
    if (!attributes_check(elastic, resolution->filters, resolution->declared, error))
        return false;
    return settle_without_page(resolution, elastic, error);
}

static bool read_cursor_step(const Resolution *resolution, PagePlan plan, Step *step,
                             GError **error) {
    int code = 0;
    if (!page_read_step(resolution->filters, plan, &code, error))
        return false;
    *step = resolution->pin.kind == PIN_EXACT ? STEP_LITERAL : step_of_code(code);
    if (*step == STEP_COUNT)
        return error_set(error, ERROR_USAGE, "the cursor is not one of this search's");
    return true;
}

bool resolution_fetch_page(Resolution *resolution, Elastic *elastic, PagePlan plan, Page *page,
                           GError **error) {
    *page = (Page){0};
    if (!resolution->query &&
        !attributes_check(elastic, resolution->filters, resolution->declared, error))
        return false;
    if (!resolution->query && plan.cursor) {
        Step step = STEP_TYPED;
        if (!read_cursor_step(resolution, plan, &step, error))
            return false;
        return fetch_at(resolution, elastic, step, plan, page, error);
    }
    if (!resolution->query && plan.size >= MOST_STRAY_ROWS && !box_is_blank(resolution->box))
        return settle(resolution, elastic, plan, page, error);
    if (!resolution->query && !settle_without_page(resolution, elastic, error))
        return false;
    return fetch(resolution, elastic, plan, page, error);
}

char *resolution_page_body(Resolution *resolution, Step step, PagePlan plan, GError **error) {
    step = resolution->pin.kind == PIN_EXACT ? STEP_LITERAL : step;
    if (plan.cursor && !read_cursor_step(resolution, plan, &step, error))
        return NULL;
    for (Step each = 0; each < STEP_COUNT; each++) {
        if (!step_includes(step, each) || !forgives_more(each))
            continue;
        g_auto(GStrv) words = box_list_forgiven(resolution->box, each);
        for (char **word = words; *word; word++)
            box_forgive(resolution->box, each, *word,
                        each == STEP_TWO_SLIPS ? typos_forgive_two(*word)
                                               : typos_forgive_one(*word));
    }
    settle_on(resolution, step);
    return page_body(resolution->query, plan, error);
}

const Query *resolution_query(const Resolution *resolution) {
    g_assert(resolution->query);
    return resolution->query;
}

const Outcome *resolution_outcome(const Resolution *resolution) {
    return &resolution->outcome;
}
