// A page of the feed, and the cursor that leads to the next.
#pragma once

#include "feed/search/ordering.h"
#include "feed/search/search.h"

enum { PAGE_SIZE_LIMIT = 1000 };

typedef struct {
    Order order;
    size_t size;        // 1 to PAGE_SIZE_LIMIT
    const char *cursor; // NULL for the first page
    int step;           // how the text was read, for the next cursor; a cursor has its own
    bool verbatim;      // only the text of its documents is of use, as in verbatim.h
} PagePlan;

typedef struct {
    GPtrArray *documents; // json_object, without their claims
    char *next_cursor;    // URL-safe; NULL on the last page
} Page;

// Call page_clear even if it fails. A cursor that is not of this search is an ERROR_USAGE.
bool page_fetch(Elastic *elastic, const Query *query, PagePlan plan, Page *page, GError **error);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

// The step that the plan's cursor holds.
bool page_read_step(const Query *query, PagePlan plan, int *step, GError **error);

// The first request that page_fetch sends.
char *page_path(const Query *query, PagePlan plan);
char *page_body(const Query *query, PagePlan plan, GError **error);
