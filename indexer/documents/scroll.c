#include "indexer/documents/scroll.h"

// How long a scroll waits for its next page, which is how long an outage of writes it survives.
#define KEEP "30m"

static json_object *first_page(Elastic *elastic, const ScrollPlan *plan, GError **error) {
    const char *copy = elastic_newest_copy(elastic, plan->index, error);
    if (!copy)
        return NULL;
    g_autofree char *path = g_strconcat(
        "/", plan->index,
        "/_search?scroll=" KEEP "&allow_partial_search_results=false&preference=", copy, NULL);
    g_autoptr(json_object) body =
        tree_object("sort", tree_new_string("_doc"), "seq_no_primary_term", tree_new_boolean(true),
                    "size", tree_new_integer(plan->page_size));
    tree_put(body, "query", json_object_get(plan->query));
    return elastic_call(elastic, "POST", path, tree_text(body), error);
}

// With POST, the page after this one. With DELETE, the end of the scroll.
static json_object *call_scroll(Elastic *elastic, const char *method, json_object *page,
                                GError **error) {
    const char *id = tree_string(tree_member(page, "_scroll_id"));
    const char *keep = g_str_equal(method, "POST") ? KEEP : NULL;
    g_autoptr(json_object) body =
        tree_object("scroll", tree_new_string(keep), "scroll_id", tree_new_string(id ? id : ""));
    g_autoptr(GError) cause = NULL;
    json_object *reply = elastic_call(elastic, method, "/_search/scroll", tree_text(body), &cause);
    // Whatever the engine calls it, a scroll that was lost with its node can be begun again.
    if (!reply)
        error_set(error, ERROR_UNAVAILABLE, "%s", cause->message);
    return reply;
}

static bool fail_partial(const ScrollPlan *plan, GError **error) {
    return error_set(error, ERROR_UNAVAILABLE,
                     "the engine gave only a part of %s; check the cluster's health and try again",
                     plan->index);
}

static bool visit_page(const ScrollPlan *plan, json_object *hits, HitVisit *visit, void *context,
                       GError **error) {
    for (size_t i = 0; i < tree_length(hits); i++) {
        json_object *each = json_object_array_get_idx(hits, i);
        Hit hit = {tree_string(tree_member(each, "_id")),
                   tree_string(tree_member(each, "_routing")),
                   {tree_integer(tree_member(each, "_primary_term"), 0),
                    tree_integer(tree_member(each, "_seq_no"), 0)},
                   tree_member(each, "_source")};
        if (!hit.id || !hit.revision.term)
            return fail_partial(plan, error);
        if (!visit(context, &hit, error))
            return false;
    }
    return true;
}

// How many documents a search of the whole index must find from here on; -1 on failure. The
// primaries' statistics say so, which no search and no replica has a part in.
static int64_t count_at_primaries(Elastic *elastic, const char *index, GError **error) {
    g_autofree char *stats = g_strconcat("/", index, "/_stats/docs?filter_path=error,_all", NULL);
    g_autoptr(json_object) reply = elastic_call(elastic, "GET", stats, NULL, error);
    if (!reply)
        return -1;
    g_autofree char *refresh = g_strconcat("/", index, "/_refresh", NULL);
    if (!elastic_do(elastic, "POST", refresh, NULL, error))
        return -1;
    return tree_integer(tree_path(reply, "_all", "primaries", "docs", "count", NULL), 0);
}

// `*page` is the first page, and then the last that was read; NULL if a request failed.
static bool visit_pages(Elastic *elastic, const ScrollPlan *plan, json_object **page, int64_t least,
                        HitVisit *visit, void *context, GError **error) {
    // A request that is sent twice skips a page, which only the count can show.
    int64_t left = tree_integer(tree_path(*page, "hits", "total", "value", NULL), -1);
    if (left < least)
        return fail_partial(plan, error);
    while (*page) {
        json_object *hits = tree_path(*page, "hits", "hits", NULL);
        left -= (int64_t)tree_length(hits);
        if (tree_integer(tree_path(*page, "_shards", "failed", NULL), 1) != 0 ||
            (tree_length(hits) == 0 && left != 0))
            return fail_partial(plan, error);
        if (!visit_page(plan, hits, visit, context, error))
            return false;
        if (left == 0)
            return true;
        g_autoptr(json_object) before = *page;
        *page = call_scroll(elastic, "POST", before, error);
    }
    return false;
}

bool scroll_index(Elastic *elastic, ScrollPlan plan, HitVisit *visit, void *context,
                  GError **error) {
    int64_t least = 0;
    if (!plan.query)
        least = count_at_primaries(elastic, plan.index, error);
    if (least < 0)
        return false;
    g_autoptr(json_object) page = first_page(elastic, &plan, error);
    if (!page)
        return false;
    bool whole = visit_pages(elastic, &plan, &page, least, visit, context, error);
    if (page)
        json_object_put(call_scroll(elastic, "DELETE", page, NULL));
    return whole;
}
