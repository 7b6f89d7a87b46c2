#include "indexer/provision.h"

#include "indexer/bucket.h"
#include "indexer/page.h"
#include "schemas/embedded.h"

#include <string.h>

json_object *provision_read_analysis(const Settings *settings, GError **error) {
    const char *path = settings_text(settings, SETTING_INDEX_ANALYSIS_FILE);
    if (!*path)
        return json_parse(embedded_analysis_json, strlen(embedded_analysis_json));
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, &cause)) {
        error_set(error, ERROR_USAGE, "%s; check index.analysis_file", cause->message);
        return NULL;
    }
    size_t mark = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    g_autoptr(json_object) analysis = json_parse(text + mark, size - mark);
    json_object *analyzers = json_member(analysis, "analyzer");
    if (json_member(analyzers, "words") && json_member(analyzers, "words_as_typed") &&
        json_member(analyzers, "stems"))
        return g_steal_pointer(&analysis);
    error_set(error, ERROR_USAGE,
              "%s: index.analysis_file must be UTF-8 JSON that defines the analyzers words, "
              "words_as_typed and stems",
              path);
    return NULL;
}

static char *index_body(const Settings *settings, json_object *analysis,
                        const Generation *generation) {
    g_autoptr(GString) meta = g_string_new(NULL);
    generation_write_meta(meta, generation);
    g_autoptr(json_object) mapping =
        json_parse(embedded_mapping_json, strlen(embedded_mapping_json));
    json_object_object_add(mapping, "_meta", json_parse(meta->str, meta->len));
    return g_strdup_printf("{\"settings\":{\"number_of_shards\":%s,\"number_of_replicas\":%s,"
                           "\"refresh_interval\":\"%sms\",\"translog.durability\":\"request\","
                           "%s\"analysis\":%s},\"mappings\":%s}",
                           settings_text(settings, SETTING_INDEX_SHARDS),
                           settings_text(settings, SETTING_INDEX_REPLICAS),
                           settings_text(settings, SETTING_INDEX_REFRESH_MS),
                           settings_integer(settings, SETTING_INDEX_SORTED) ? PAGE_INDEX_SORT ","
                                                                            : "",
                           json_text(analysis), json_text(mapping));
}

typedef void AliasVisit(void *context, const char *index, const char *alias, const char *options);

static void each_alias(const Generation *generation, AliasVisit *visit, void *context) {
    const char *for_reading = "\"is_write_index\":false,\"filter\":{\"term\":{\"visible\":true}}";
    for (unsigned i = 0; i < generation->count; i++) {
        const GenerationIndex *index = &generation->indices[i];
        visit(context, index->name, index->write_alias, "\"is_write_index\":true");
        visit(context, index->name, generation->prefix, for_reading);
        for (unsigned bucket = i; bucket < BUCKET_COUNT; bucket += generation->count) {
            g_autofree char *alias = bucket_alias(generation->prefix, bucket);
            visit(context, index->name, alias, for_reading);
        }
    }
    // An alias may have only one write index, so no second generation can go live beside this one.
    g_autofree char *lock = g_strconcat(generation->prefix, "-live", NULL);
    visit(context, generation->indices[0].name, lock,
          "\"is_write_index\":true,\"filter\":{\"match_none\":{}}");
}

static void write_addition(void *out, const char *index, const char *alias, const char *options) {
    json_write_comma(out);
    g_string_append_printf(out, "{\"add\":{\"index\":\"%s\",\"alias\":\"%s\",%s}}", index, alias,
                           options);
}

static bool create_indices(Elastic *elastic, const Generation *generation, const char *body,
                           GError **error) {
    for (unsigned i = 0; i < generation->count; i++) {
        g_autofree char *path = g_strconcat("/", generation->indices[i].name, NULL);
        g_autoptr(GError) cause = NULL;
        if (elastic_do(elastic, "PUT", path, body, &cause))
            continue;
        bool of_analysis = g_regex_match_simple("analy[sz]|tokenizer|filter", cause->message, 0, 0);
        return error_set(
            error, cause->code, "cannot create an index: %s%s", cause->message,
            of_analysis ? "; set index.analysis_file to a text analysis that this engine has" : "");
    }
    return true;
}

static void delete_indices(Elastic *elastic, const Generation *generation) {
    for (unsigned i = 0; i < generation->count && elastic_status(elastic) != 0; i++) {
        g_autofree char *path = g_strconcat("/", generation->indices[i].name, NULL);
        elastic_do(elastic, "DELETE", path, NULL, NULL);
    }
}

bool provision_first(Elastic *elastic, const Settings *settings, json_object *analysis,
                     const Generation *generation, GError **error) {
    g_autofree char *body = index_body(settings, analysis, generation);
    g_autoptr(GString) actions = g_string_new("{\"actions\":[");
    each_alias(generation, write_addition, actions);
    g_string_append(actions, "]}");

    bool created = create_indices(elastic, generation, body, error);
    if (created && elastic_do(elastic, "POST", "/_aliases", actions->str, error))
        return true;
    // A call that seemed to fail may have been applied, and a live generation must not be deleted.
    g_autoptr(Generation) live =
        created ? generation_find_live(elastic, generation->prefix, NULL) : NULL;
    if (!created || (live && !g_str_equal(live->name, generation->name)))
        delete_indices(elastic, generation);
    return false;
}

typedef struct {
    json_object *aliases;
    char *missing;
} AliasCheck;

static void check_alias(void *context, const char *index, const char *alias,
                        G_GNUC_UNUSED const char *options) {
    AliasCheck *check = context;
    if (!check->missing && !json_path(check->aliases, index, "aliases", alias, NULL))
        check->missing = json_member(check->aliases, index) ? g_strconcat("alias ", alias, NULL)
                                                            : g_strconcat("index ", index, NULL);
}

bool provision_check(Elastic *elastic, const Generation *generation, GError **error) {
    g_autofree char *path =
        g_strconcat("/", generation->name, "-*/_alias?expand_wildcards=all", NULL);
    g_autoptr(json_object) aliases = elastic_call(elastic, "GET", path, NULL, error);
    if (!aliases)
        return false;
    AliasCheck check = {.aliases = aliases};
    each_alias(generation, check_alias, &check);
    g_autofree char *missing = check.missing;
    return !missing ||
           error_set(error, ERROR_FAILED,
                     "the live generation lacks the %s, and init never remakes a part, which would "
                     "hide lost payments; see \"Rebuilding\" in docs/operating.md",
                     missing);
}

bool provision_update_meta(Elastic *elastic, const Generation *generation, GError **error) {
    g_autofree char *path = g_strconcat("/", generation->prefix, "/_mapping", NULL);
    g_autoptr(GString) body = g_string_new("{\"_meta\":");
    generation_write_meta(body, generation);
    return elastic_do(elastic, "PUT", path, g_string_append_c(body, '}')->str, error);
}
