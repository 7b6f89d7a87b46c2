// A shard numbers its writes as they begin, but they end, and so become searchable, in any order.
// And a failover can take back a write that a search has shown, and give its number to another.
//
// Neither is so up to the *global checkpoint*, below which every copy has every write. A point is
// therefore that checkpoint, read before a refresh that reached every copy. Of the copies' own
// ideas of it the least counts, because a replica goes back to its own for a moment in a failover.
// Under segment replication a refresh reaches only the primary, so only that one is searched.
//
// One caller at a time asks about an index, and the others take its answer.
#include "feed/sync/settled.h"

#include "indexer/documents/bucket.h"
#include "indexer/generation/aliases.h"
#include "indexer/generation/catalog.h"

#define COPIES                                                                                     \
    "filter_path=error,indices.*.shards.*.routing,indices.*.shards.*.seq_no,"                      \
    "indices.*.shards.*.commit.user_data.history_uuid"

enum {
    REFRESH_EVERY_US = 200000,  // at most, however many ask
    LONGEST_WAIT_US = 10000000, // for another caller's answer
    MOST_SHARDS = 1024,         // the engine's own limit
    MOST_TRIES = 3,             // while the engine drops a lost copy, or promotes another
    TRY_AGAIN_US = 300000,
};

// Times are monotonic, and those at which the asking began.
typedef struct {
    SettledPoint *point; // or NULL
    int64_t settled_us;
    int64_t checked_us; // that the point is still of the live index and its history
    int64_t refreshed_us;
} Known;

struct SettledPoints {
    char *prefix;
    Erasures *erasures;
    GMutex lock; // for the rest
    GCond answered;
    unsigned count; // of the live indices, as last seen
    Known known[BUCKET_COUNT];
    bool asking[BUCKET_COUNT];
};

static void shard_clear(void *shard) {
    g_free(((SettledShard *)shard)->history);
}

static void point_clear(void *data) {
    SettledPoint *point = data;
    g_free(point->index);
    g_free(point->target);
    g_array_unref(point->shards);
}

void settled_point_unref(SettledPoint *point) {
    g_atomic_rc_box_release_full(point, point_clear);
}

const SettledShard *settled_point_shard(const SettledPoint *point, int64_t number) {
    if (number < 0 || number >= point->shards->len)
        return NULL;
    const SettledShard *shard = &g_array_index(point->shards, SettledShard, number);
    return shard->history ? shard : NULL;
}

SettledPoints *settled_points_new(const char *prefix) {
    SettledPoints *points = g_new0(SettledPoints, 1);
    points->prefix = g_strdup(prefix);
    points->erasures = erasures_new(prefix);
    points->count = 1;
    g_mutex_init(&points->lock);
    g_cond_init(&points->answered);
    return points;
}

static void forget_all(SettledPoints *points) {
    for (size_t i = 0; i < BUCKET_COUNT; i++)
        g_clear_pointer(&points->known[i].point, settled_point_unref);
}

void settled_points_free(SettledPoints *points) {
    forget_all(points);
    g_cond_clear(&points->answered);
    g_mutex_clear(&points->lock);
    erasures_free(points->erasures);
    g_free(points->prefix);
    g_free(points);
}

Erasures *settled_points_erasures(const SettledPoints *points) {
    return points->erasures;
}

// ---- Asking the engine

static json_object *call(Elastic *elastic, const char *method, const char *index, const char *verb,
                         GError **error) {
    g_autofree char *path = g_strconcat("/", index, "/", verb, NULL);
    json_object *reply = elastic_call(elastic, method, path, NULL, error);
    if (elastic_status(elastic) == 403)
        g_prefix_error(error, "sync needs the privileges monitor and maintenance on %s: ", index);
    return reply;
}

static SettledPoint *point_new(const Generation *live, const GenerationIndex *index) {
    g_autofree char *era = aliases_era_name(live);
    SettledPoint *point = g_atomic_rc_box_new(SettledPoint);
    *point = (SettledPoint){.index = g_strdup(index->name),
                            .target = g_strjoin(",", index->name, era, NULL),
                            .format = live->format,
                            .exclusions = live->exclusions,
                            .primary_only = index->replicates_segments,
                            .shards = g_array_new(FALSE, TRUE, sizeof(SettledShard))};
    g_array_set_clear_func(point->shards, shard_clear);
    return point;
}

// `lineage` is what the history depends on beside the shard. Returns how many copies count.
static int64_t read_shard(SettledShard *shard, json_object *copies, bool primary_only,
                          const char *lineage) {
    int64_t counted = 0;
    shard->sequence = INT64_MAX;
    for (size_t i = 0; i < tree_length(copies); i++) {
        json_object *copy = json_object_array_get_idx(copies, i);
        bool primary = tree_is_boolean(tree_path(copy, "routing", "primary", NULL), true);
        // A copy that is being made has caught up, and has refreshed, before it serves.
        const char *state = tree_string(tree_path(copy, "routing", "state", NULL));
        if (g_strcmp0(state, "INITIALIZING") == 0 || (primary_only && !primary))
            continue;
        counted++;
        int64_t checkpoint = tree_integer(tree_path(copy, "seq_no", "global_checkpoint", NULL), -1);
        shard->sequence = MIN(shard->sequence, MAX(checkpoint, -1));
        const char *uuid =
            tree_string(tree_path(copy, "commit", "user_data", "history_uuid", NULL));
        if (primary && uuid && !shard->history)
            shard->history = g_strconcat(lineage, " ", uuid, NULL);
    }
    return counted;
}

// Returns how many copies count, or -1.
static int64_t read_shards(Elastic *elastic, SettledPoint *point, const char *lineage,
                           GError **error) {
    g_autoptr(json_object) reply =
        call(elastic, "GET", point->index, "_stats/docs?level=shards&" COPIES, error);
    if (!reply)
        return -1;
    json_object *shards = tree_path(reply, "indices", point->index, "shards", NULL);
    if (!json_object_is_type(shards, json_type_object))
        return 0;
    int64_t counted = 0;
    json_object_object_foreach(shards, name, copies) {
        guint64 number = 0;
        if (!g_ascii_string_to_unsigned(name, 10, 0, MOST_SHARDS - 1, &number, NULL))
            continue;
        g_array_set_size(point->shards, MAX(point->shards->len, (guint)number + 1));
        counted += read_shard(&g_array_index(point->shards, SettledShard, number), copies,
                              point->primary_only, lineage);
    }
    return counted;
}

static bool fail_incomplete(const SettledPoint *point, GError **error) {
    return error_set(error, ERROR_UNAVAILABLE,
                     "a shard of %s did not answer; check the cluster's health", point->index);
}

// A copy that is away is not among the failed, so those that succeeded are counted.
static bool refresh(Elastic *elastic, const SettledPoint *point, int64_t copies, GError **error) {
    g_autoptr(json_object) reply = call(elastic, "POST", point->index, "_refresh", error);
    if (!reply)
        return false;
    if (tree_integer(tree_path(reply, "_shards", "failed", NULL), 1) != 0 ||
        tree_integer(tree_path(reply, "_shards", "successful", NULL), 0) < copies)
        return fail_incomplete(point, error);
    return true;
}

// Whether the earlier point may stand for the present one.
static bool still_serves(const SettledPoint *earlier, const SettledPoint *present,
                         SettledNeed need) {
    if (!earlier || !g_str_equal(earlier->target, present->target) ||
        earlier->format != present->format || earlier->exclusions != present->exclusions ||
        earlier->shards->len != present->shards->len)
        return false;
    for (guint i = 0; i < present->shards->len; i++) {
        const SettledShard *before = &g_array_index(earlier->shards, SettledShard, i);
        const SettledShard *now = &g_array_index(present->shards, SettledShard, i);
        if (g_strcmp0(before->history, now->history) != 0 ||
            (need == SETTLED_NOW && before->sequence != now->sequence))
            return false;
    }
    return true;
}

// Brings `known` up to date, and sets `count` to the number of the live indices.
static bool ask_once(Elastic *elastic, const char *prefix, unsigned bucket, SettledNeed need,
                     Known *known, unsigned *count, GError **error) {
    int64_t begun_us = g_get_monotonic_time();
    g_autoptr(Generation) live = catalog_find_bucket(elastic, prefix, bucket, error);
    if (!live)
        return false;
    *count = live->count;
    const GenerationIndex *index = &live->indices[bucket % live->count];
    g_autofree char *lineage =
        g_strjoin(" ", index->uuid, aliases_trace(live, TRACE_DELETED), NULL);
    g_autoptr(SettledPoint) point = point_new(live, index);
    int64_t copies = read_shards(elastic, point, lineage, error);
    if (copies < 0)
        return false;
    if (!settled_point_shard(point, (int64_t)point->shards->len - 1))
        return fail_incomplete(point, error);

    if (!still_serves(known->point, point, need)) {
        known->refreshed_us = g_get_monotonic_time();
        if (!refresh(elastic, point, copies, error))
            return false;
        g_clear_pointer(&known->point, settled_point_unref);
        known->point = g_steal_pointer(&point);
    }
    known->checked_us = begun_us;
    if (need == SETTLED_NOW)
        known->settled_us = begun_us;
    return true;
}

static bool ask(Elastic *elastic, const char *prefix, unsigned bucket, SettledNeed need,
                Known *known, unsigned *count, GError **error) {
    int64_t pause_us = known->refreshed_us + REFRESH_EVERY_US - g_get_monotonic_time();
    if (pause_us > 0)
        g_usleep((gulong)pause_us);
    for (int tries = 1;; tries++, g_usleep(TRY_AGAIN_US)) {
        GError *cause = NULL;
        if (ask_once(elastic, prefix, bucket, need, known, count, &cause))
            return true;
        if (elastic_status(elastic) != 200 || tries == MOST_TRIES) {
            g_propagate_error(error, cause);
            return false;
        }
        g_error_free(cause);
    }
}

// ---- Sharing the answers

static bool suffices(const Known *known, SettledNeed need, int64_t called_us) {
    if (need == SETTLED_NOW)
        return known->point && known->settled_us >= called_us;
    return known->point && called_us - known->checked_us < (int64_t)SETTLED_TRUSTED_MS * 1000;
}

// It is called with the lock held, and gives that up meanwhile.
static SettledPoint *ask_for_all(SettledPoints *points, Elastic *elastic, unsigned bucket,
                                 SettledNeed need, GError **error) {
    unsigned count = points->count, place = bucket % count;
    Known known = points->known[place];
    known.point = known.point ? g_atomic_rc_box_acquire(known.point) : NULL;
    points->asking[place] = true;
    g_mutex_unlock(&points->lock);
    bool answered = ask(elastic, points->prefix, bucket, need, &known, &count, error);
    g_mutex_lock(&points->lock);
    points->asking[place] = false;
    g_cond_broadcast(&points->answered);
    if (!answered) {
        points->known[place].refreshed_us = known.refreshed_us;
        g_clear_pointer(&known.point, settled_point_unref);
        return NULL;
    }
    if (count != points->count)
        forget_all(points);
    points->count = count;
    g_clear_pointer(&points->known[bucket % count].point, settled_point_unref);
    points->known[bucket % count] = known;
    return g_atomic_rc_box_acquire(known.point);
}

SettledPoint *settled_points_get(SettledPoints *points, Elastic *elastic, unsigned bucket,
                                 SettledNeed need, GError **error) {
    int64_t called_us = g_get_monotonic_time();
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&points->lock);
    do {
        unsigned place = bucket % points->count;
        if (suffices(&points->known[place], need, called_us))
            return g_atomic_rc_box_acquire(points->known[place].point);
        if (!points->asking[place])
            return ask_for_all(points, elastic, bucket, need, error);
    } while (g_cond_wait_until(&points->answered, &points->lock, called_us + LONGEST_WAIT_US));
    error_set(error, ERROR_UNAVAILABLE,
              "the engine is slow to say how far its writes have got; check the cluster's health");
    return NULL;
}
