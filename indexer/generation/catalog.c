#include "indexer/generation/catalog.h"

#include "indexer/documents/bucket.h"

#include <string.h>

#define DESCRIPTION                                                                                \
    "filter_path=error,*.mappings._meta,*.aliases.*.is_write_index,*.settings.index.uuid,"         \
    "*.settings.index.creation_date,*.settings.index.number_of_replicas,*.settings.index."         \
    "translog,*.settings.index.replication,*.settings.index.history"

bool catalog_fail_no_feed(const char *prefix, GError **error) {
    return error_set(error, ERROR_FAILED,
                     "there is no feed named %s; run `opfeed init`, or check the prefix setting",
                     prefix);
}

static Generation *find_behind(Elastic *elastic, const char *prefix, const char *alias,
                               GError **error) {
    g_autofree char *path = g_strconcat("/", alias, "?" DESCRIPTION, NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_object) indices = elastic_call(elastic, "GET", path, NULL, &cause);
    if (indices)
        return generation_read(prefix, indices, error);
    if (elastic_status(elastic) == 404 && error_is(cause, ERROR_FAILED))
        catalog_fail_no_feed(prefix, error);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

Generation *catalog_find_live(Elastic *elastic, const char *prefix, GError **error) {
    return find_behind(elastic, prefix, prefix, error);
}

Generation *catalog_find_bucket(Elastic *elastic, const char *prefix, unsigned bucket,
                                GError **error) {
    g_autofree char *alias = bucket_alias(prefix, bucket);
    g_autoptr(Generation) live = find_behind(elastic, prefix, alias, error);
    if (!live || live->indices[bucket % live->count].uuid)
        return g_steal_pointer(&live);
    error_set(error, ERROR_FAILED, "%s leads to the wrong index; see `opfeed status`", alias);
    return NULL;
}

bool catalog_is_name(const char *prefix, const char *name) {
    return g_str_has_prefix(name, prefix) &&
           g_regex_match_simple("^-g[0-9a-f]{8}$", name + strlen(prefix), G_REGEX_DOLLAR_ENDONLY,
                                0);
}

// From a generation's name to its indices. The pattern also finds the indices of longer prefixes.
static json_object *group_indices(const char *prefix, json_object *indices) {
    json_object *groups = json_object_new_object();
    json_object_object_foreach(indices, index, description) {
        const char *number = strrchr(index, '-');
        g_autofree char *name = g_strndup(index, number ? (size_t)(number - index) : 0);
        if (!catalog_is_name(prefix, name) || !tree_path(description, "mappings", "_meta", NULL))
            continue;
        if (!tree_member(groups, name))
            json_object_object_add(groups, name, json_object_new_object());
        json_object_object_add(tree_member(groups, name), index, json_object_get(description));
    }
    return groups;
}

static int oldest_first(const void *a, const void *b) {
    const Generation *left = *(Generation *const *)a, *right = *(Generation *const *)b;
    return (left->created_ms > right->created_ms) - (left->created_ms < right->created_ms);
}

GPtrArray *catalog_list(Elastic *elastic, const char *prefix, GError **error) {
    g_autofree char *path =
        g_strconcat("/", prefix, "-g*?expand_wildcards=open,closed&" DESCRIPTION, NULL);
    g_autoptr(json_object) indices = elastic_call(elastic, "GET", path, NULL, error);
    if (!indices)
        return NULL;
    g_autoptr(json_object) groups = group_indices(prefix, indices);
    g_autoptr(GPtrArray) generations =
        g_ptr_array_new_with_free_func((GDestroyNotify)generation_free);
    for (struct lh_entry *group = lh_table_head(json_object_get_object(groups)); group;
         group = lh_entry_next(group)) {
        Generation *generation = generation_read(prefix, lh_entry_v(group), error);
        if (!generation)
            return NULL;
        g_ptr_array_add(generations, generation);
    }
    g_ptr_array_sort(generations, oldest_first);
    return g_steal_pointer(&generations);
}

Generation *catalog_live(const GPtrArray *generations) {
    for (guint i = 0; i < generations->len; i++)
        if (generation_is_live(generations->pdata[i]))
            return generations->pdata[i];
    return NULL;
}

Generation *catalog_named(const GPtrArray *generations, const char *name) {
    for (guint i = 0; i < generations->len; i++)
        if (g_str_equal(((Generation *)generations->pdata[i])->name, name))
            return generations->pdata[i];
    return NULL;
}

bool catalog_fail_unknown(const char *name, GError **error) {
    return error_set(error, ERROR_USAGE, "there is no generation %s; see `opfeed generations list`",
                     name);
}

static json_object *ask_shards(Elastic *elastic, const char *target, const char *verb,
                               GError **error) {
    g_autofree char *path = g_strconcat("/", target, "/", verb, NULL);
    g_autoptr(json_object) reply = elastic_call(elastic, "POST", path, NULL, error);
    if (!reply || tree_integer(tree_path(reply, "_shards", "failed", NULL), 1) == 0)
        return g_steal_pointer(&reply);
    error_set(error, ERROR_UNAVAILABLE, "some shards of %s failed a %s; check the cluster's health",
              target, verb);
    return NULL;
}

bool catalog_refresh(Elastic *elastic, const Generation *generation, GError **error) {
    g_autofree char *indices = g_strconcat(generation->name, "-*", NULL);
    g_autoptr(json_object) reply = ask_shards(elastic, indices, "_refresh", error);
    return reply != NULL;
}

int64_t catalog_count(Elastic *elastic, const Generation *generation, int64_t first,
                      GError **error) {
    int64_t count = 0;
    for (int64_t i = first; i < generation->count; i++) {
        if (!generation->indices[i].uuid)
            continue;
        const char *index = generation->indices[i].name;
        const char *copy = elastic_newest_copy(elastic, index, error);
        if (!copy)
            return -1;
        g_autofree char *verb = g_strconcat("_count?preference=", copy, NULL);
        g_autoptr(json_object) reply = ask_shards(elastic, index, verb, error);
        if (!reply)
            return -1;
        count += tree_integer(tree_member(reply, "count"), 0);
    }
    return count;
}
