#include "indexer/generation.h"

#include "common/text.h"
#include "indexer/bucket.h"

#include <string.h>

enum { FORMAT = 1, ID_LENGTH = 8 };

static Generation *generation_new(const char *prefix, const char *id, unsigned count) {
    Generation *generation = g_malloc0(sizeof(Generation) + count * sizeof(GenerationIndex));
    generation->prefix = g_strdup(prefix);
    generation->name = g_strconcat(prefix, "-g", id, NULL);
    generation->count = count;
    for (unsigned i = 0; i < count; i++) {
        generation->indices[i].name = g_strdup_printf("%s-%03u", generation->name, i);
        generation->indices[i].write_alias = g_strdup_printf("%s-w%03u", generation->name, i);
    }
    return generation;
}

void generation_free(Generation *generation) {
    for (unsigned i = 0; i < generation->count; i++) {
        g_free(generation->indices[i].name);
        g_free(generation->indices[i].write_alias);
        g_free(generation->indices[i].uuid);
    }
    json_object_put(generation->priorities);
    g_strfreev(generation->topics);
    g_free(generation->name);
    g_free(generation->prefix);
    g_free(generation);
}

Generation *generation_plan(const char *prefix, unsigned count, const char *priorities) {
    g_autofree char *id = g_strdup_printf("%08x", g_random_int());
    Generation *generation = generation_new(prefix, id, count);
    generation->priorities = json_parse(priorities, strlen(priorities));
    generation->topics = g_new0(char *, 1);
    return generation;
}

void generation_write_meta(GString *out, const Generation *generation) {
    g_string_append_printf(out, "{\"opfeed\":{\"format\":%d,\"indices\":%u,\"complete\":true",
                           FORMAT, generation->count);
    json_write_member(out, "generation", generation->name + strlen(generation->name) - ID_LENGTH);
    g_string_append_printf(out, ",\"priorities\":%s,\"topics\":[",
                           json_text(generation->priorities));
    for (char **topic = generation->topics; *topic; topic++) {
        json_write_comma(out);
        json_write_string(out, *topic);
    }
    g_string_append(out, "]}}");
}

static Generation *read_meta(const char *prefix, const char *index, json_object *meta,
                             GError **error) {
    int64_t count = json_integer(json_member(meta, "indices"), 0);
    const char *id = json_string(json_member(meta, "generation"));
    json_object *priorities = json_member(meta, "priorities");
    json_object *topics = json_member(meta, "topics");
    if (json_integer(json_member(meta, "format"), 0) > FORMAT) {
        error_set(error, ERROR_FAILED, "the index %s was made by a later opfeed; upgrade this one",
                  index);
        return NULL;
    }
    if (count < 1 || count > BUCKET_COUNT || !id || strlen(id) != ID_LENGTH ||
        !text_is_name(id, "", ID_LENGTH) || !json_object_is_type(priorities, json_type_object)) {
        error_set(
            error, ERROR_FAILED,
            "%s leads to the index %s, which has no _meta of opfeed's; check the prefix setting",
            prefix, index);
        return NULL;
    }
    Generation *generation = generation_new(prefix, id, (unsigned)count);
    generation->priorities = json_object_get(priorities);
    generation->topics = g_new0(char *, json_length(topics) + 1);
    for (size_t i = 0; i < json_length(topics) && (i == 0 || generation->topics[i - 1]); i++)
        generation->topics[i] = g_strdup(json_string(json_object_array_get_idx(topics, i)));
    return generation;
}

static void read_index(GenerationIndex *index, json_object *settings) {
    const char *durability = json_string(json_path(settings, "translog", "durability", NULL));
    index->uuid = g_strdup(json_string(json_member(settings, "uuid")));
    index->replicas = json_object_get_int(json_member(settings, "number_of_replicas"));
    index->async_translog = durability && g_ascii_strcasecmp(durability, "async") == 0;
}

Generation *generation_read(const char *prefix, json_object *indices, GError **error) {
    const char *first = NULL;
    json_object_object_foreach(indices, name, description) {
        if (description && (!first || strcmp(name, first) < 0))
            first = name;
    }
    if (!first) {
        error_set(
            error, ERROR_UNAVAILABLE,
            "the engine described no index behind the alias %s; check elastic.url and any proxy",
            prefix);
        return NULL;
    }
    Generation *generation = read_meta(
        prefix, first, json_path(indices, first, "mappings", "_meta", "opfeed", NULL), error);
    for (unsigned i = 0; generation && i < generation->count; i++)
        read_index(&generation->indices[i],
                   json_path(indices, generation->indices[i].name, "settings", "index", NULL));
    return generation;
}

Generation *generation_find_live(Elastic *elastic, const char *prefix, GError **error) {
    g_autofree char *path =
        g_strconcat("/", prefix,
                    "?filter_path=error,*.mappings._meta,*.settings.index.uuid,"
                    "*.settings.index.number_of_replicas,*.settings.index.translog",
                    NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_object) indices = elastic_call(elastic, "GET", path, NULL, &cause);
    if (indices)
        return generation_read(prefix, indices, error);
    if (elastic_status(elastic) == 404 && error_is(cause, ERROR_FAILED))
        error_set(error, ERROR_FAILED,
                  "there is no feed named %s; run `opfeed init`, or check the prefix setting",
                  prefix);
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}

unsigned generation_index_of(const Generation *generation, const char *organization_id) {
    return bucket_of(organization_id) % generation->count;
}

bool generation_is_unchanged(const Generation *before, const Generation *now) {
    if (!g_str_equal(before->name, now->name) || before->count != now->count ||
        !g_strv_equal((const char *const *)before->topics, (const char *const *)now->topics))
        return false;
    for (unsigned i = 0; i < now->count; i++)
        if (now->indices[i].uuid && g_strcmp0(now->indices[i].uuid, before->indices[i].uuid) != 0)
            return false;
    return true;
}

bool generation_refresh(Elastic *elastic, const Generation *generation, GError **error) {
    g_autofree char *path = g_strconcat("/", generation->prefix, "/_refresh", NULL);
    g_autoptr(json_object) reply = elastic_call(elastic, "POST", path, NULL, error);
    if (reply && json_integer(json_path(reply, "_shards", "failed", NULL), 1) != 0)
        return error_set(error, ERROR_UNAVAILABLE,
                         "some shards of %s did not refresh; check the cluster's health",
                         generation->prefix);
    return reply != NULL;
}
