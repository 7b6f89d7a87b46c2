#include "indexer/generation/aliases.h"

#include "indexer/documents/bucket.h"

#include <inttypes.h>
#include <string.h>

#define MARKER "-switch-"
#define FLAG "-lock-"
#define ERA "-era-"
#define UNPUBLISHED "-unpublished-"

static const char *const traces[TRACE_COUNT] = {"-deleted-", "-repaired-"};

// What an alias lets through.
typedef enum { FOR_WRITING, FOR_READING, FOR_NOTHING, FOR_EXCLUSION } Purpose;

#define EACH_INDEX(index, generation)                                                              \
    for (const GenerationIndex *(index) = (generation)->indices;                                   \
         (index) < (generation)->indices + (generation)->count; (index)++)

typedef void AliasVisit(void *context, const GenerationIndex *index, const char *alias,
                        Purpose purpose);

// Takes the actions.
static char *write_body(json_object *actions) {
    g_autoptr(json_object) body = tree_object("actions", actions);
    return g_strdup(tree_text(body));
}

static json_object *filter_for(Purpose purpose) {
    if (purpose == FOR_READING)
        return tree_object("term", tree_object("visible", tree_new_boolean(true)));
    return purpose == FOR_WRITING ? NULL : tree_object("match_none", json_object_new_object());
}

static void add_alias(void *actions, const GenerationIndex *index, const char *alias,
                      Purpose purpose) {
    g_assert(alias);
    bool is_write_index = purpose == FOR_WRITING || purpose == FOR_EXCLUSION;
    json_object *options = tree_object(
        "index", tree_new_string(index->name), "alias", tree_new_string(alias), "is_write_index",
        tree_new_boolean(is_write_index), "filter", filter_for(purpose));
    tree_push(actions, tree_object("add", options));
}

static void remove_alias(json_object *actions, const GenerationIndex *index, const char *alias) {
    g_assert(alias);
    json_object *options =
        tree_object("index", tree_new_string(index->name), "alias", tree_new_string(alias));
    tree_put(options, "must_exist", tree_new_boolean(true));
    tree_push(actions, tree_object("remove", options));
}

static void remove_if_seen(void *actions, const GenerationIndex *index, const char *alias,
                           G_GNUC_UNUSED Purpose purpose) {
    if (alias && tree_member(index->aliases, alias))
        remove_alias(actions, index, alias);
}

static void each_read_alias(void *context, const Generation *generation, AliasVisit *visit) {
    for (unsigned bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        g_autofree char *alias = bucket_alias(generation->prefix, bucket);
        visit(context, &generation->indices[bucket % generation->count], alias, FOR_READING);
    }
    EACH_INDEX (index, generation)
        visit(context, index, generation->prefix, FOR_READING);
    // An alias may have only one write index, so no second generation can go live beside this one.
    g_autofree char *lock = g_strconcat(generation->prefix, "-live", NULL);
    visit(context, generation->indices, lock, FOR_EXCLUSION);
}

static void each_live_alias(void *context, const Generation *generation, AliasVisit *visit) {
    EACH_INDEX (index, generation)
        visit(context, index, index->write_alias, FOR_WRITING);
    each_read_alias(context, generation, visit);
}

static void each_era_alias(void *context, const Generation *generation, int64_t era,
                           AliasVisit *visit) {
    g_autofree char *alias = g_strdup_printf("%s" ERA "%" PRId64, generation->name, era);
    EACH_INDEX (index, generation)
        visit(context, index, alias, FOR_NOTHING);
}

static void each_exclusions_alias(void *context, const Generation *generation, int64_t count,
                                  AliasVisit *visit) {
    g_autofree char *alias = generation_exclusions_alias(generation, count);
    EACH_INDEX (index, generation)
        if (count > 0)
            visit(context, index, alias, FOR_NOTHING);
}

// Takes the readers' alias and gives it back, which fails if the generation is no longer live.
static void require_live(json_object *actions, const Generation *live) {
    EACH_INDEX (index, live)
        if (tree_member(index->aliases, live->prefix)) {
            remove_alias(actions, index, live->prefix);
            add_alias(actions, index, live->prefix, FOR_READING);
        }
}

char *aliases_begin(const Generation *first, int64_t era) {
    json_object *actions = json_object_new_array();
    each_live_alias(actions, first, add_alias);
    each_era_alias(actions, first, era, add_alias);
    each_exclusions_alias(actions, first, first->exclusions, add_alias);
    return write_body(actions);
}

char *aliases_open(const Generation *next) {
    json_object *actions = json_object_new_array();
    EACH_INDEX (index, next)
        add_alias(actions, index, index->load_alias, FOR_WRITING);
    return write_body(actions);
}

char *aliases_freeze(const Generation *live, const char *marker) {
    json_object *actions = json_object_new_array();
    require_live(actions, live);
    EACH_INDEX (index, live) {
        remove_if_seen(actions, index, index->write_alias, FOR_WRITING);
        remove_if_seen(actions, index, aliases_marker(live), FOR_NOTHING);
        if (index->uuid)
            add_alias(actions, index, marker, FOR_NOTHING);
    }
    return write_body(actions);
}

char *aliases_thaw(const Generation *live, const char *marker) {
    json_object *actions = json_object_new_array();
    EACH_INDEX (index, live)
        if (index->uuid) {
            remove_alias(actions, index, marker);
            add_alias(actions, index, index->write_alias, FOR_WRITING);
        }
    return write_body(actions);
}

char *aliases_switch(const Generation *live, const char *marker, const Generation *next,
                     int64_t era) {
    json_object *actions = json_object_new_array();
    if (live) {
        EACH_INDEX (index, live)
            if (index->uuid)
                remove_alias(actions, index, marker);
        each_read_alias(actions, live, remove_if_seen);
        each_era_alias(actions, live, aliases_era(live), remove_if_seen);
        each_exclusions_alias(actions, live, live->exclusions, remove_if_seen);
    }
    EACH_INDEX (index, next)
        remove_alias(actions, index, index->load_alias);
    each_live_alias(actions, next, add_alias);
    each_era_alias(actions, next, era, add_alias);
    each_exclusions_alias(actions, next, next->exclusions, add_alias);
    return write_body(actions);
}

char *aliases_exclude(const Generation *live, int64_t count) {
    json_object *actions = json_object_new_array();
    const char *marker = aliases_marker(live);
    g_autofree char *flag = generation_exclusions_alias(live, count);
    each_exclusions_alias(actions, live, live->exclusions, remove_if_seen);
    EACH_INDEX (index, live)
        if (index->uuid) {
            g_autofree char *alias =
                generation_write_alias(live, (unsigned)(index - live->indices), count);
            remove_alias(actions, index, marker ? marker : index->write_alias);
            add_alias(actions, index, alias, FOR_WRITING);
            add_alias(actions, index, flag, FOR_NOTHING);
        }
    return write_body(actions);
}

char *aliases_close(const Generation *next) {
    g_autoptr(json_object) actions = json_object_new_array();
    EACH_INDEX (index, next)
        remove_if_seen(actions, index, index->load_alias, FOR_WRITING);
    return tree_length(actions) > 0 ? write_body(g_steal_pointer(&actions)) : NULL;
}

char *aliases_drop(const Generation *live, const Generation *dropped) {
    json_object *actions = json_object_new_array();
    if (live)
        require_live(actions, live);
    EACH_INDEX (index, dropped)
        if (index->uuid)
            tree_push(actions, tree_object("remove_index",
                                           tree_object("index", tree_new_string(index->name))));
    return write_body(actions);
}

char *aliases_raise(const Generation *generation, const char *alias) {
    json_object *actions = json_object_new_array();
    EACH_INDEX (index, generation)
        if (index->uuid)
            add_alias(actions, index, alias, FOR_NOTHING);
    return write_body(actions);
}

char *aliases_lower(const Generation *generation, const char *alias) {
    json_object *actions = json_object_new_array();
    bool seen = aliases_has(generation, alias);
    EACH_INDEX (index, generation)
        if (seen ? tree_member(index->aliases, alias) != NULL : index->uuid != NULL)
            remove_alias(actions, index, alias);
    return write_body(actions);
}

bool aliases_has(const Generation *generation, const char *alias) {
    EACH_INDEX (index, generation)
        if (tree_member(index->aliases, alias))
            return true;
    return false;
}

char *aliases_new_marker(const Generation *live, guint32 token) {
    return g_strdup_printf("%s" MARKER "%08x", live->name, token);
}

// Its aliases of that kind, each once. The generation owns the names.
static GPtrArray *list_aliases(const Generation *generation, const char *kind) {
    g_autofree char *start = g_strconcat(generation->name, kind, NULL);
    GPtrArray *found = g_ptr_array_new();
    EACH_INDEX (index, generation) {
        if (!index->aliases)
            continue;
        json_object_object_foreach(index->aliases, alias, options) {
            if (options && g_str_has_prefix(alias, start) &&
                !g_ptr_array_find_with_equal_func(found, alias, g_str_equal, NULL))
                g_ptr_array_add(found, alias);
        }
    }
    return found;
}

static const char *find_alias(const Generation *generation, const char *kind, const char *except) {
    g_autoptr(GPtrArray) found = list_aliases(generation, kind);
    for (guint i = 0; i < found->len; i++)
        if (g_strcmp0(found->pdata[i], except) != 0)
            return found->pdata[i];
    return NULL;
}

const char *aliases_marker(const Generation *generation) {
    return find_alias(generation, MARKER, NULL);
}

static int64_t number_in(const char *alias) {
    return alias ? g_ascii_strtoll(strrchr(alias, '-') + 1, NULL, 10) : 0;
}

int64_t aliases_era(const Generation *live) {
    return number_in(find_alias(live, ERA, NULL));
}

char *aliases_era_name(const Generation *live) {
    return g_strdup(find_alias(live, ERA, NULL));
}

const char *aliases_trace(const Generation *generation, Trace trace) {
    g_autoptr(GPtrArray) found = list_aliases(generation, traces[trace]);
    const char *latest = NULL;
    for (guint i = 0; i < found->len; i++)
        if (number_in(found->pdata[i]) > number_in(latest))
            latest = found->pdata[i];
    return latest;
}

char *aliases_new_trace(const Generation *generation, Trace trace, const char *latest,
                        int64_t time_ms) {
    return g_strdup_printf("%s%s%" PRId64, generation->name, traces[trace],
                           MAX(time_ms, number_in(latest) + 1));
}

GStrv aliases_unpublished(const Generation *generation) {
    g_autoptr(GPtrArray) found = list_aliases(generation, UNPUBLISHED);
    GStrv names = g_new0(char *, found->len + 1);
    for (guint i = 0; i < found->len; i++)
        names[i] = g_strconcat(generation->prefix, strrchr(found->pdata[i], '-'), NULL);
    return names;
}

char *aliases_new_unpublished(const Generation *generation, const char *baseline) {
    if (!baseline)
        return g_strdup_printf("%s" UNPUBLISHED "any%08x", generation->name, g_random_int());
    return g_strconcat(generation->name, UNPUBLISHED, strrchr(baseline, '-') + 1, NULL);
}

char *aliases_new_flag(const Generation *generation, int64_t time_ms, guint32 token) {
    return g_strdup_printf("%s" FLAG "%08x-%" PRId64, generation->name, token, time_ms);
}

int64_t aliases_flag_time(const char *flag) {
    return number_in(flag);
}

const char *aliases_other_flag(const Generation *generation, const char *own) {
    return find_alias(generation, FLAG, own);
}

static void note_if_missing(void *context, const GenerationIndex *index, const char *alias,
                            G_GNUC_UNUSED Purpose purpose) {
    char **missing = context;
    if (!*missing && !tree_member(index->aliases, alias))
        *missing = index->uuid ? g_strconcat("alias ", alias, NULL)
                               : g_strconcat("index ", index->name, NULL);
}

char *aliases_find_missing(const Generation *live) {
    char *missing = NULL;
    if (aliases_marker(live))
        each_read_alias((void *)&missing, live, note_if_missing);
    else
        each_live_alias((void *)&missing, live, note_if_missing);
    return missing;
}

bool aliases_apply(Elastic *elastic, const char *body, GError **error) {
    g_autoptr(json_object) reply = elastic_call(elastic, "POST", "/_aliases", body, error);
    if (!reply)
        return false;
    if (!tree_is_boolean(tree_member(reply, "acknowledged"), true))
        return error_set(
            error, ERROR_UNAVAILABLE,
            "not every node took a change of aliases in time; check the cluster's health");
    return true;
}

bool aliases_withdraw(Elastic *elastic, const Generation *generation, const char *alias,
                      GError **error) {
    g_autofree char *body = aliases_lower(generation, alias);
    g_autoptr(GError) cause = NULL;
    if (aliases_apply(elastic, body, &cause) || elastic_status(elastic) == 404)
        return true;
    return error_set(error, cause->code, "%s", cause->message);
}
