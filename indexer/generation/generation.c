#include "indexer/generation/generation.h"

#include "common/text.h"
#include "indexer/documents/bucket.h"

#include <inttypes.h>
#include <string.h>

#define EXCLUSIONS "-excludes-"

enum { ID_LENGTH = 8 };

static json_object *object_or_empty(json_object *value) {
    return json_object_is_type(value, json_type_object) ? json_object_get(value)
                                                        : json_object_new_object();
}

static json_object *object_or_null(json_object *value) {
    return json_object_is_type(value, json_type_object) ? json_object_get(value) : NULL;
}

char *generation_exclusions_alias(const Generation *generation, int64_t count) {
    return g_strdup_printf("%s" EXCLUSIONS "%" PRId64, generation->name, count);
}

char *generation_write_alias(const Generation *generation, unsigned index, int64_t count) {
    return count ? g_strdup_printf("%s-w%03u-%" PRId64, generation->name, index, count)
                 : g_strdup_printf("%s-w%03u", generation->name, index);
}

void generation_set_exclusions(Generation *generation, int64_t count) {
    generation->exclusions = count;
    for (unsigned i = 0; i < generation->count; i++) {
        g_free(generation->indices[i].write_alias);
        generation->indices[i].write_alias = generation_write_alias(generation, i, count);
    }
}

// `meta` may be NULL.
static Generation *generation_new(const char *prefix, const char *id, unsigned count,
                                  json_object *meta) {
    g_assert(count >= 1 && count <= BUCKET_COUNT);
    Generation *generation = g_malloc0(sizeof(Generation) + count * sizeof(GenerationIndex));
    json_object *topics = tree_member(meta, "topics");
    *generation =
        (Generation){.prefix = g_strdup(prefix),
                     .name = g_strconcat(prefix, "-g", id, NULL),
                     .format = tree_integer(tree_member(meta, "format"), GENERATION_LATEST_FORMAT),
                     .raised_ms = tree_integer(tree_member(meta, "raised_ms"), 0),
                     .priorities = json_object_get(tree_member(meta, "priorities")),
                     .attributes = object_or_empty(tree_member(meta, "attributes")),
                     .voids = tree_integer(tree_member(meta, "voids"), 0),
                     .input = object_or_empty(tree_member(meta, "input")),
                     .outputs = object_or_null(tree_member(meta, "outputs")),
                     .undo = object_or_null(tree_member(meta, "undo")),
                     .topics = g_new0(char *, tree_length(topics) + 1),
                     .origins = object_or_empty(tree_member(meta, "origins")),
                     .revision = tree_integer(tree_member(meta, "revision"), 0),
                     .epoch = tree_integer(tree_member(meta, "epoch"), 0),
                     .exceeds_events = tree_is_boolean(tree_member(meta, "exceeds_events"), true),
                     .complete = tree_is_boolean(tree_member(meta, "complete"), true),
                     .held = object_or_empty(tree_member(meta, "held")),
                     .copied = tree_integer(tree_member(meta, "copied"), 0),
                     .recipe = g_strdup(tree_string(tree_member(meta, "recipe"))),
                     .count = count};
    for (size_t i = 0; i < tree_length(topics) && (i == 0 || generation->topics[i - 1]); i++)
        generation->topics[i] = g_strdup(tree_string(json_object_array_get_idx(topics, i)));
    for (unsigned i = 0; i < count; i++) {
        generation->indices[i].name = g_strdup_printf("%s-%03u", generation->name, i);
        generation->indices[i].write_alias = generation_write_alias(generation, i, 0);
        generation->indices[i].load_alias = g_strdup_printf("%s-l%03u", generation->name, i);
    }
    return generation;
}

void generation_free(Generation *generation) {
    for (unsigned i = 0; i < generation->count; i++) {
        g_free(generation->indices[i].name);
        g_free(generation->indices[i].write_alias);
        g_free(generation->indices[i].load_alias);
        g_free(generation->indices[i].uuid);
        g_free(generation->indices[i].history);
        json_object_put(generation->indices[i].aliases);
    }
    json_object_put(generation->priorities);
    json_object_put(generation->attributes);
    json_object_put(generation->input);
    json_object_put(generation->outputs);
    json_object_put(generation->undo);
    json_object_put(generation->origins);
    json_object_put(generation->held);
    g_strfreev(generation->topics);
    g_free(generation->recipe);
    g_free(generation->name);
    g_free(generation->prefix);
    g_free(generation);
}

Generation *generation_plan(const char *prefix, unsigned count, const char *priorities) {
    g_autofree char *id = g_strdup_printf("%08x", g_random_int());
    Generation *generation = generation_new(prefix, id, count, NULL);
    generation->priorities = tree_parse(priorities, strlen(priorities));
    return generation;
}

json_object *generation_meta(const Generation *generation) {
    const char *id = generation->name + strlen(generation->name) - ID_LENGTH;
    json_object *meta = tree_object("format", tree_new_integer(generation->format));
    if (generation->raised_ms)
        tree_put(meta, "raised_ms", tree_new_integer(generation->raised_ms));
    tree_put(meta, "indices", tree_new_integer(generation->count));
    tree_put(meta, "complete", tree_new_boolean(generation->complete));
    tree_put(meta, "exceeds_events", tree_new_boolean(generation->exceeds_events));
    tree_put(meta, "generation", tree_new_string(id));
    tree_put(meta, "epoch", tree_new_integer(generation->epoch));
    tree_put(meta, "copied", tree_new_integer(generation->copied));
    if (generation->revision)
        tree_put(meta, "revision", tree_new_integer(generation->revision));
    if (generation->voids)
        tree_put(meta, "voids", tree_new_integer(generation->voids));
    if (json_object_object_length(generation->attributes) > 0)
        tree_put(meta, "attributes", json_object_get(generation->attributes));
    tree_put(meta, "recipe", tree_new_string(generation->recipe));
    tree_put(meta, "priorities", json_object_get(generation->priorities));
    tree_put(meta, "input", json_object_get(generation->input));
    tree_put(meta, "outputs", json_object_get(generation->outputs));
    tree_put(meta, "undo", json_object_get(generation->undo));
    tree_put(meta, "origins", json_object_get(generation->origins));
    tree_put(meta, "held", json_object_get(generation->held));
    tree_put(meta, "topics", tree_new_strings((const char *const *)generation->topics));
    return tree_object("opfeed", meta);
}

static Generation *read_meta(const char *prefix, const char *index, json_object *meta,
                             GError **error) {
    int64_t count = tree_integer(tree_member(meta, "indices"), 0);
    const char *id = tree_string(tree_member(meta, "generation"));
    if (tree_integer(tree_member(meta, "format"), 0) > GENERATION_LATEST_FORMAT)
        error_set(error, ERROR_FAILED, "the index %s was made by a later opfeed; upgrade this one",
                  index);
    else if (count < 1 || count > BUCKET_COUNT || !id || strlen(id) != ID_LENGTH ||
             !text_is_name(id, "", ID_LENGTH) ||
             !json_object_is_type(tree_member(meta, "priorities"), json_type_object))
        error_set(
            error, ERROR_FAILED,
            "%s leads to the index %s, which has no _meta of opfeed's; check the prefix setting",
            prefix, index);
    else
        return generation_new(prefix, id, (unsigned)count, meta);
    return NULL;
}

static void read_index(GenerationIndex *index, json_object *description) {
    json_object *settings = tree_path(description, "settings", "index", NULL);
    const char *durability = tree_string(tree_path(settings, "translog", "durability", NULL));
    index->uuid = g_strdup(tree_string(tree_member(settings, "uuid")));
    index->aliases = object_or_empty(tree_member(description, "aliases"));
    index->history = g_strdup(tree_string(tree_path(settings, "history", "uuid", NULL)));
    index->replicas = json_object_get_int(tree_member(settings, "number_of_replicas"));
    const char *replication = tree_string(tree_path(settings, "replication", "type", NULL));
    index->replicates_segments = g_strcmp0(replication, "SEGMENT") == 0;
    index->async_translog = durability && g_ascii_strcasecmp(durability, "async") == 0;
}

static void read_exclusions(Generation *generation, json_object *aliases) {
    g_autofree char *start = g_strconcat(generation->name, EXCLUSIONS, NULL);
    json_object_iter alias;
    json_object_object_foreachC(aliases, alias) {
        int64_t count = g_str_has_prefix(alias.key, start)
                            ? g_ascii_strtoll(alias.key + strlen(start), NULL, 10)
                            : 0;
        if (count > generation->exclusions)
            generation_set_exclusions(generation, count);
    }
}

// Other JSON is a proxy's fault, which may pass. An index that is not opfeed's will stay so.
static bool describes_an_index(json_object *description) {
    return tree_path(description, "mappings", "_meta", NULL) ||
           tree_path(description, "settings", "index", "uuid", NULL);
}

Generation *generation_read(const char *prefix, json_object *indices, GError **error) {
    const char *first = NULL;
    json_object_object_foreach(indices, name, description) {
        if (describes_an_index(description) && (!first || strcmp(name, first) < 0))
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
        prefix, first, tree_path(indices, first, "mappings", "_meta", "opfeed", NULL), error);
    if (!generation)
        return NULL;
    generation->created_ms = json_object_get_int64(
        tree_path(indices, first, "settings", "index", "creation_date", NULL));
    for (unsigned i = 0; i < generation->count; i++) {
        read_index(&generation->indices[i], tree_member(indices, generation->indices[i].name));
        read_exclusions(generation, generation->indices[i].aliases);
    }
    return generation;
}

unsigned generation_index_of(const Generation *generation, const char *organization_id) {
    return bucket_of(organization_id) % generation->count;
}

bool generation_is_live(const Generation *generation) {
    for (unsigned i = 0; i < generation->count; i++)
        if (tree_member(generation->indices[i].aliases, generation->prefix))
            return true;
    return false;
}

const char *generation_missing_index(const Generation *generation) {
    for (unsigned i = 0; i < generation->count; i++)
        if (!generation->indices[i].uuid)
            return generation->indices[i].name;
    return NULL;
}

bool generation_has_same_settings(const Generation *one, const Generation *other) {
    return g_strv_equal((const char *const *)one->topics, (const char *const *)other->topics) &&
           json_object_equal(one->input, other->input) &&
           json_object_equal(one->outputs, other->outputs) && one->format == other->format;
}

bool generation_is_unchanged(const Generation *before, const Generation *now) {
    if (!g_str_equal(before->name, now->name) || before->count != now->count ||
        before->exclusions != now->exclusions || !generation_has_same_settings(before, now))
        return false;
    for (unsigned i = 0; i < now->count; i++)
        if (now->indices[i].uuid && g_strcmp0(now->indices[i].uuid, before->indices[i].uuid) != 0)
            return false;
    return true;
}

const char *generation_state(const Generation *generation) {
    if (generation_is_live(generation))
        return "live";
    return generation->complete && !generation_missing_index(generation) ? "ready" : "unfinished";
}
