// The index is sorted newest first. In any other order by time a search cannot stop early, and
// each page would go through all the rows that are left. So a cursor says how much time its page
// spanned, and the next looks only a few times that far ahead, and further if it finds too little.
#include "feed/search/page.h"

#include "aggregator/operation/timestamp.h"
#include "feed/search/cursor.h"
#include "feed/search/merge.h"
#include "feed/search/relations.h"
#include "indexer/documents/fetch.h"
#include "indexer/documents/verbatim.h"

enum { SPARE_SPANS = 4, WIDENING = 32, SHORTEST_SPAN_MS = 1000 };
#define LONGEST_SPAN_MS (CURSOR_LONGEST_SPAN_DAYS * TIMESTAMP_DAY_MS)

// Without a cursor in the plan, it is that of the start.
static bool read_start(const Query *query, PagePlan plan, const GPtrArray *runs, Cursor *cursor,
                       GError **error) {
    *cursor = (Cursor){.step = plan.step};
    return !plan.cursor || cursor_read(plan.cursor, query, plan.order, runs, cursor, error);
}

bool page_read_step(const Query *query, PagePlan plan, int *step, GError **error) {
    g_autoptr(GPtrArray) runs = ordering_runs(plan.order, query);
    g_auto(Cursor) start;
    if (!read_start(query, plan, runs, &start, error))
        return false;
    *step = start.step;
    return true;
}

// One row more than the page, to know whether another follows.
static Merge plan_merge(PagePlan plan, const GPtrArray *runs, const Cursor *start) {
    Merge merge = {.runs = runs,
                   .order = plan.order,
                   .after = plan.cursor ? &start->place : NULL,
                   .count = plan.size + 1};
    int64_t ms = start->place.instant_ms;
    if (start->span_ms > 0)
        merge.until_ms = plan.order == ORDER_OLDEST ? ms + start->span_ms : ms - start->span_ms;
    return merge;
}

static GArray *fetch_rows(Elastic *elastic, PagePlan plan, const GPtrArray *runs, Cursor start,
                          GError **error) {
    for (;;) {
        Merge merge = plan_merge(plan, runs, &start);
        GArray *rows = merge_fetch(elastic, &merge, error);
        if (!rows || rows->len == merge.count || merge.until_ms == 0)
            return rows;
        g_array_unref(rows);
        start.span_ms = start.span_ms * WIDENING <= LONGEST_SPAN_MS ? start.span_ms * WIDENING : 0;
    }
}

static int64_t guess_span_ms(const Query *query, Order order, const GPtrArray *runs,
                             const GArray *rows) {
    if (order == ORDER_RELEVANCE || (order == ORDER_NEWEST && query_date(query) == DATE_CREATED))
        return 0;
    Place first = g_array_index(rows, MergedRow, 0).place;
    Place last = g_array_index(rows, MergedRow, rows->len - 1).place;
    int64_t shortest_ms =
        query_date_field(runs->pdata[last.run]).is_day ? 2 * TIMESTAMP_DAY_MS : SHORTEST_SPAN_MS;
    int64_t span_ms = SPARE_SPANS * ABS(last.instant_ms - first.instant_ms);
    return CLAMP(span_ms, shortest_ms, LONGEST_SPAN_MS);
}

static void release_document(void *document) {
    json_object_put(document);
}

bool page_fetch(Elastic *elastic, const Query *query, PagePlan plan, Page *page, GError **error) {
    *page = (Page){.documents = g_ptr_array_new_with_free_func(release_document)};
    g_autoptr(GPtrArray) runs = ordering_runs(plan.order, query);
    g_auto(Cursor) start;
    if (!read_start(query, plan, runs, &start, error))
        return false;
    elastic_set_parser(elastic, plan.verbatim ? verbatim_parse : NULL);
    g_autoptr(GArray) rows = fetch_rows(elastic, plan, runs, start, error);
    elastic_set_parser(elastic, NULL);
    if (!rows)
        return false;
    for (guint i = 0; i < MIN(rows->len, plan.size); i++) {
        json_object *document = tree_member(g_array_index(rows, MergedRow, i).hit, "_source");
        fetch_strip(document);
        g_ptr_array_add(page->documents, json_object_get(document));
    }
    if (rows->len > plan.size) {
        Cursor next = {start.step, g_array_index(rows, MergedRow, plan.size - 1).place,
                       guess_span_ms(query, plan.order, runs, rows)};
        page->next_cursor = cursor_write(&next, query, plan.order, runs);
    }
    return relations_hide(elastic, query_prefix(query), query_scope(query), page->documents, error);
}

void page_clear(Page *page) {
    g_clear_pointer(&page->documents, g_ptr_array_unref);
    g_clear_pointer(&page->next_cursor, g_free);
}

char *page_body(const Query *query, PagePlan plan, GError **error) {
    g_autoptr(GPtrArray) runs = ordering_runs(plan.order, query);
    g_auto(Cursor) start;
    if (!read_start(query, plan, runs, &start, error))
        return NULL;
    Merge merge = plan_merge(plan, runs, &start);
    g_autoptr(json_object) bodies = merge_bodies(&merge);
    return search_each_body(runs, bodies);
}

char *page_path(const Query *query, PagePlan plan) {
    g_autoptr(GPtrArray) runs = ordering_runs(plan.order, query);
    return g_strdup(search_each_path(runs));
}
