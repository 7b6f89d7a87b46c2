#include "tools/feed/selection.h"

#include "tools/feed/box.h"
#include "tools/feed/filter.h"

#define FILTER_NAME(name, ...) name,
static const char *const filter_names[] = {FILTERS(FILTER_NAME) NULL};

static bool add_filters(Filtering *filtering, GHashTable *filters, GError **error) {
    for (const char *const *name = filter_names; *name; name++) {
        const char *const *values = g_hash_table_lookup(filters, *name);
        if (values && !filtering_add(filtering, *name, values, error))
            return false;
    }
    for (const char *const *name = g_hash_table_lookup(filters, "preset"); name && *name; name++)
        if (!filtering_add_preset(filtering, *name, error))
            return false;
    return true;
}

Query *selection_query(const Selection *selection, const Settings *settings, int64_t *window_ms,
                       GError **error) {
    g_autoptr(Query) query =
        query_new(settings_text(settings, SETTING_PREFIX), selection->organization_id);
    Filtering filtering = filtering_begin(query, settings, selection->zone);
    if (!add_filters(&filtering, selection->filters, error)) {
        g_prefix_error(error, "%s", selection->mark);
        return NULL;
    }
    *window_ms = selection->all ? 0 : filtering_add_window(&filtering, g_get_real_time() / 1000);
    return box_apply(query, selection->text, error) ? g_steal_pointer(&query) : NULL;
}

bool selection_is_filter(const char *name) {
    return g_strv_contains(filter_names, name) || g_str_equal(name, "preset");
}

bool selection_read_order(const char *name, Order *order, GError **error) {
    *order = g_strcmp0(name, "relevance") == 0 ? ORDER_RELEVANCE : ORDER_NEWEST;
    return !name || *order == ORDER_RELEVANCE || g_str_equal(name, "newest") ||
           error_set(error, ERROR_USAGE, "order must be newest or relevance, not \"%s\"", name);
}
