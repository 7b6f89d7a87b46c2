#include "indexer/generation/provision.h"

#include "common/config/setting_table.h"
#include "indexer/generation/aliases.h"
#include "indexer/generation/mapping.h"
#include "schemas/embedded.h"

#include <string.h>

json_object *provision_read_analysis(const Settings *settings, GError **error) {
    const char *path = settings_text(settings, SETTING_INDEX_ANALYSIS_FILE);
    if (!*path)
        return tree_parse(embedded_analysis_json, strlen(embedded_analysis_json));
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, &cause)) {
        error_set(error, ERROR_USAGE, "%s; check index.analysis_file", cause->message);
        return NULL;
    }
    size_t mark = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    g_autoptr(json_object) analysis = tree_parse(text + mark, size - mark);
    json_object *analyzers = tree_member(analysis, "analyzer");
    if (tree_member(analyzers, "words") && tree_member(analyzers, "words_as_typed") &&
        tree_member(analyzers, "stems"))
        return g_steal_pointer(&analysis);
    error_set(error, ERROR_USAGE,
              "%s: index.analysis_file must be UTF-8 JSON that defines the analyzers words, "
              "words_as_typed and stems",
              path);
    return NULL;
}

static char *refresh_interval(const Settings *settings) {
    return g_strconcat(settings_text(settings, SETTING_INDEX_REFRESH_MS), "ms", NULL);
}

static json_object *plan_as_given(const Settings *settings, json_object *analysis) {
    g_autofree char *refresh = refresh_interval(settings);
    json_object *index = tree_object(
        "number_of_shards", tree_new_integer(settings_integer(settings, SETTING_INDEX_SHARDS)),
        "number_of_replicas", tree_new_integer(settings_integer(settings, SETTING_INDEX_REPLICAS)),
        "refresh_interval", tree_new_string(refresh), "translog.durability",
        tree_new_string("request"), "codec",
        tree_new_string(settings_text(settings, SETTING_INDEX_CODEC)));
    // The order of a page, so that a search can stop at its last row.
    if (settings_integer(settings, SETTING_INDEX_SORTED)) {
        static const char *const fields[] = {"organization_id", "created_at", "operation_id", NULL};
        static const char *const orders[] = {"asc", "desc", "desc", NULL};
        tree_put(index, "sort.field", tree_new_strings(fields));
        tree_put(index, "sort.order", tree_new_strings(orders));
    }
    tree_put(index, "analysis", json_object_get(analysis));
    return index;
}

// Of the first index that the generation still has; an empty object if it has none.
static json_object *read_settings(Elastic *elastic, const Generation *generation, GError **error) {
    for (unsigned i = 0; generation && i < generation->count; i++) {
        const char *name = generation->indices[i].name;
        if (!generation->indices[i].uuid)
            continue;
        g_autofree char *path = g_strconcat("/", name, "/_settings", NULL);
        g_autoptr(json_object) reply = elastic_call(elastic, "GET", path, NULL, error);
        json_object *index = tree_path(reply, name, "settings", "index", NULL);
        if (reply && !index)
            error_set(error, ERROR_UNAVAILABLE,
                      "the engine gave no settings of %s; check elastic.url and any proxy", name);
        return json_object_get(index);
    }
    return json_object_new_object();
}

json_object *provision_plan(Elastic *elastic, const Settings *settings, json_object *analysis,
                            const Generation *live, GError **error) {
    static const struct {
        SettingId id;
        const char *name;
    } kept[] = {{SETTING_INDEX_SHARDS, "number_of_shards"},
                {SETTING_INDEX_REPLICAS, "number_of_replicas"},
                {SETTING_INDEX_REFRESH_MS, "refresh_interval"},
                {SETTING_INDEX_CODEC, "codec"}};
    g_autoptr(json_object) present = read_settings(elastic, live, error);
    if (!present)
        return NULL;
    json_object *plan = plan_as_given(settings, analysis);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        json_object *value = tree_member(present, kept[i].name);
        // A refresh of -1 is someone's pause, with which a new generation would never show a write.
        if (settings_origin(settings, kept[i].id) != FROM_DEFAULT || !tree_string(value) ||
            *tree_string(value) == '-')
            continue;
        bool is_number = json_object_is_type(tree_member(plan, kept[i].name), json_type_int);
        json_object_object_add(plan, kept[i].name,
                               is_number ? tree_new_integer(json_object_get_int64(value))
                                         : json_object_get(value));
    }
    return plan;
}

char *provision_describe(json_object *plan, const Generation *generation) {
    json_object *mapping = mapping_for_analysis(tree_member(plan, "analysis"));
    if (generation) {
        mapping_declare(mapping, generation->attributes);
        tree_put(mapping, "_meta", generation_meta(generation));
    }
    g_autoptr(json_object) body =
        tree_object("settings", json_object_get(plan), "mappings", mapping);
    return g_strdup(tree_text(body));
}

// The engine gives every number and truth back as a string.
// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
static bool is_same_setting(json_object *wanted, json_object *found) {
    if (json_object_is_type(wanted, json_type_object)) {
        bool same = json_object_is_type(found, json_type_object) &&
                    json_object_object_length(wanted) == json_object_object_length(found);
        json_object_object_foreach(wanted, name, value) {
            same = same && is_same_setting(value, tree_member(found, name));
        }
        return same;
    }
    if (!json_object_is_type(wanted, json_type_array))
        return g_strcmp0(json_object_get_string(wanted), json_object_get_string(found)) == 0;
    bool same = tree_length(wanted) == tree_length(found);
    for (size_t i = 0; same && i < tree_length(wanted); i++)
        same = is_same_setting(json_object_array_get_idx(wanted, i),
                               json_object_array_get_idx(found, i));
    return same;
}

GStrv provision_unapplied(Elastic *elastic, const Settings *settings, json_object *analysis,
                          const Generation *generation, GError **error) {
    g_autoptr(json_object) index = read_settings(elastic, generation, error);
    if (!index)
        return NULL;
    g_autofree char *refresh = refresh_interval(settings);
    const char *codec = tree_string(tree_member(index, "codec"));
    const struct {
        SettingId id;
        bool applied;
    } all[] = {
        {SETTING_INDEX_SHARDS, json_object_get_int64(tree_member(index, "number_of_shards")) ==
                                   settings_integer(settings, SETTING_INDEX_SHARDS)},
        {SETTING_INDEX_REPLICAS,
         generation->indices->replicas == settings_integer(settings, SETTING_INDEX_REPLICAS)},
        {SETTING_INDEX_REFRESH_MS,
         g_strcmp0(tree_string(tree_member(index, "refresh_interval")), refresh) == 0},
        {SETTING_INDEX_SORTED,
         !tree_member(index, "sort") == !settings_integer(settings, SETTING_INDEX_SORTED)},
        {SETTING_INDEX_CODEC,
         g_str_equal(codec ? codec : "default", settings_text(settings, SETTING_INDEX_CODEC))},
        {SETTING_INDEX_ANALYSIS_FILE, is_same_setting(analysis, tree_member(index, "analysis"))},
    };
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (!all[i].applied && settings_origin(settings, all[i].id) != FROM_DEFAULT)
            g_strv_builder_add(names, setting_table[all[i].id].name);
    return g_strv_builder_end(names);
}

bool provision_indices(Elastic *elastic, json_object *plan, const Generation *generation,
                       GError **error) {
    g_autofree char *body = provision_describe(plan, generation);
    for (unsigned i = 0; i < generation->count; i++) {
        g_autofree char *path = g_strconcat("/", generation->indices[i].name, NULL);
        g_autoptr(GError) cause = NULL;
        if (generation->indices[i].uuid)
            continue;
        elastic_do(elastic, "PUT", path, body, &cause);
        if (!cause || strstr(cause->message, "already exists"))
            continue;
        bool of_analysis = g_regex_match_simple("analy[sz]|tokenizer|filter", cause->message, 0, 0);
        return error_set(
            error, cause->code, "cannot create an index: %s%s", cause->message,
            of_analysis ? "; set index.analysis_file to a text analysis that this engine has" : "");
    }
    return true;
}

json_object *provision_plan_for_loading(json_object *plan) {
    json_object *loading = NULL;
    json_object_deep_copy(plan, &loading, NULL);
    tree_put(loading, "number_of_replicas", tree_new_integer(0));
    tree_put(loading, "refresh_interval", tree_new_string("-1"));
    return loading;
}

bool provision_end_loading(Elastic *elastic, json_object *plan, const Generation *generation,
                           GError **error) {
    g_autofree char *path = g_strconcat("/", generation->name, "-*/_settings", NULL);
    g_autoptr(json_object) body =
        tree_object("number_of_replicas", json_object_get(tree_member(plan, "number_of_replicas")),
                    "refresh_interval", json_object_get(tree_member(plan, "refresh_interval")));
    return elastic_do(elastic, "PUT", path, tree_text(body), error);
}

static char *mapping_path(const Generation *generation) {
    return g_strconcat("/", generation->name, "-*/_mapping?expand_wildcards=open,closed", NULL);
}

json_object *provision_missing_fields(Elastic *elastic, json_object *analysis,
                                      const Generation *generation, GError **error) {
    g_autofree char *path = mapping_path(generation);
    g_autoptr(json_object) indices = elastic_call(elastic, "GET", path, NULL, error);
    if (!indices)
        return NULL;
    g_autoptr(json_object) wanted = mapping_for_analysis(analysis);
    json_object *missing = json_object_new_object();
    json_object_object_foreach(tree_member(wanted, "properties"), name, field) {
        for (unsigned i = 0; i < generation->count; i++)
            if (!tree_path(indices, generation->indices[i].name, "mappings", "properties", name,
                           NULL))
                tree_put(missing, name, json_object_get(field));
    }
    return missing;
}

bool provision_check_fields(Elastic *elastic, const Generation *generation, GError **error) {
    g_autoptr(json_object) missing = provision_missing_fields(elastic, NULL, generation, error);
    if (!missing)
        return false;
    if (json_object_object_length(missing) == 0)
        return true;
    return error_set(error, ERROR_UNAVAILABLE,
                     "the mapping of %s lacks fields; run `opfeed init` again", generation->name);
}

bool provision_fields(Elastic *elastic, const Generation *generation, json_object *fields,
                      GError **error) {
    g_autofree char *path = mapping_path(generation);
    g_autoptr(json_object) body = tree_object("properties", json_object_get(fields));
    return elastic_do(elastic, "PUT", path, tree_text(body), error);
}

static void delete_indices(Elastic *elastic, const Generation *generation) {
    for (unsigned i = 0; i < generation->count && elastic_status(elastic) != 0; i++) {
        g_autofree char *path = g_strconcat("/", generation->indices[i].name, NULL);
        elastic_do(elastic, "DELETE", path, NULL, NULL);
    }
}

bool provision_first(Elastic *elastic, const Settings *settings, json_object *analysis,
                     const Generation *generation, GError **error) {
    g_autofree char *aliases = aliases_begin(generation, g_get_real_time() / 1000);
    g_autoptr(json_object) plan = plan_as_given(settings, analysis);
    if (!provision_indices(elastic, plan, generation, error)) {
        delete_indices(elastic, generation);
        return false;
    }
    if (aliases_apply(elastic, aliases, error))
        return true;
    // A call that seemed to fail may have been applied, and a live generation must not be deleted.
    g_autoptr(Generation) live = catalog_find_live(elastic, generation->prefix, NULL);
    if (live && !g_str_equal(live->name, generation->name))
        delete_indices(elastic, generation);
    return false;
}
