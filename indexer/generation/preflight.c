#include "indexer/generation/preflight.h"

#include "common/clock.h"

#include <string.h>

enum { ASK_AGAIN_US = 500000 };

// The first that take `must_exist`, on which every change of aliases relies.
static const char *const least_versions[] = {"OpenSearch 2.12", "Elasticsearch 7.11"};

GStrv preflight_versions(Elastic *elastic, GError **error) {
    g_autoptr(json_object) reply = elastic_call(
        elastic, "GET", "/_nodes?filter_path=nodes.*.version,nodes.*.build_flavor", NULL, error);
    json_object *nodes = tree_member(reply, "nodes");
    if (!json_object_is_type(nodes, json_type_object))
        return reply ? g_new0(char *, 1) : NULL;
    GPtrArray *versions = g_ptr_array_new();
    json_object_object_foreach(nodes, id, node) {
        const char *make = tree_member(node, "build_flavor") ? "Elasticsearch" : "OpenSearch";
        const char *number = tree_string(tree_member(node, "version"));
        g_autofree char *version = g_strjoin(" ", make, number, NULL);
        if (id && number && !g_ptr_array_find_with_equal_func(versions, version, g_str_equal, NULL))
            g_ptr_array_add(versions, g_steal_pointer(&version));
    }
    g_ptr_array_add(versions, NULL);
    return (GStrv)g_ptr_array_free(versions, FALSE);
}

bool preflight_check_versions(GStrv versions, GError **error) {
    for (char **version = versions; version && *version; version++)
        for (size_t i = 0; i < G_N_ELEMENTS(least_versions); i++) {
            const char *least = least_versions[i];
            if (strncmp(*version, least, strcspn(least, " ")) == 0 &&
                strverscmp(*version, least) < 0)
                return error_set(
                    error, ERROR_FAILED,
                    "%s is too old to switch generations safely; upgrade it to %s or later",
                    *version, least);
        }
    return true;
}

bool preflight_check_engine(Elastic *elastic, GError **error) {
    g_auto(GStrv) versions = preflight_versions(elastic, NULL);
    return preflight_check_versions(versions, error);
}

typedef struct {
    int64_t fewest;          // active copies of any shard
    int64_t fewest_of_short; // the same, among shards that lack some
} Copies;

static void count_shards(Copies *copies, json_object *shards) {
    if (!json_object_is_type(shards, json_type_object)) {
        *copies = (Copies){0};
        return;
    }
    json_object_object_foreach(shards, number, shard) {
        int64_t active = tree_integer(tree_member(shard, "active_shards"), 0);
        copies->fewest = MIN(copies->fewest, active);
        if (number && g_strcmp0(tree_string(tree_member(shard, "status")), "green") != 0)
            copies->fewest_of_short = MIN(copies->fewest_of_short, active);
    }
}

static json_object *read_health(Elastic *elastic, const Generation *generation, GError **error) {
    g_autofree char *path =
        g_strconcat("/_cluster/health/", generation->name, "-*?level=shards", NULL);
    return elastic_call(elastic, "GET", path, NULL, error);
}

bool preflight_is_copying(Elastic *elastic, const Generation *generation, bool *copying,
                          GError **error) {
    g_autoptr(json_object) health = read_health(elastic, generation, error);
    bool looking = tree_integer(tree_member(health, "number_of_in_flight_fetch"), 0) > 0 ||
                   tree_integer(tree_member(health, "number_of_pending_tasks"), 0) > 0;
    *copying = tree_integer(tree_member(health, "initializing_shards"), 0) > 0 ||
               (looking && tree_integer(tree_member(health, "unassigned_shards"), 0) > 0);
    return health != NULL;
}

static bool count_copies(Elastic *elastic, const Generation *generation, Copies *copies,
                         GError **error) {
    g_autoptr(json_object) health = read_health(elastic, generation, error);
    *copies = (Copies){INT64_MAX, INT64_MAX};
    for (unsigned i = 0; i < generation->count; i++)
        count_shards(copies,
                     tree_path(health, "indices", generation->indices[i].name, "shards", NULL));
    return health != NULL;
}

bool preflight_check_shards(Elastic *elastic, const Generation *next, const Generation *live,
                            int64_t timeout_ms, GError **error) {
    Copies had = {0}, has;
    if (live) {
        if (!count_copies(elastic, live, &had, error))
            return false;
    }
    for (int64_t deadline_ms = clock_now_ms() + timeout_ms;; g_usleep(ASK_AGAIN_US)) {
        if (!count_copies(elastic, next, &has, error))
            return false;
        if (has.fewest_of_short >= MAX(had.fewest, 1))
            return true;
        if (clock_now_ms() >= deadline_ms)
            return error_set(error, ERROR_UNAVAILABLE,
                             "%s has unassigned shards, so %s; ask the engine's "
                             "_cluster/allocation/explain, and try again when they are active",
                             next->name,
                             has.fewest ? "it has fewer copies than the live generation"
                                        : "a part of it cannot be read");
    }
}
