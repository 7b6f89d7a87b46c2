// A daemon, as worker.c and consumer.c wire it. It learns of the group's decisions only when it
// next looks, so until then two daemons read one partition, and either may commit.
#include "indexer/generation/aliases.h"
#include "tests/simulation/world.h"

static int number_of(const Node *node) {
    return (int)(node - node->world->nodes);
}

static bool can_reach_kafka(const Node *node) {
    return node->pipeline && !node->frozen && !node->world->faults.broker_away;
}

bool node_is_replay(const Node *node) {
    return number_of(node) >= DAEMONS;
}

void node_open(Node *node, Projection *target, CachePort cache, TopicPort letters,
               TopicPort changes) {
    World *world = node->world;
    world_trace(world, "node %d starts on generation %d", number_of(node),
                (int)(target - world->generations));
    node->target = target;
    node->follower.era = aliases_era(target->generation);
    node->follower.patience_ms = settings_integer(world->settings, SETTING_RUN_SWITCH_MS);
    node->pipeline = pipeline_new(
        &(PipelinePlan){.settings = world->settings,
                        .generation = target->generation,
                        .loading = node_is_replay(node),
                        .spool_bytes = node_is_replay(node) || world->has_rewound ? 0 : 4 << 20,
                        .priorities = world->priorities,
                        .decoder = world->decoder,
                        .random = world->random,
                        .engine = engine_port(node),
                        .cache = cache,
                        .letters = letters,
                        .changes = changes});
}

void node_start(Node *node) {
    if (!node->pipeline && !node_is_replay(node))
        node_open(node, node->world->live, simulated_redis_port(node), broker_port(node),
                  node->world->announcing ? broker_port(node) : (TopicPort){0});
}

void node_kill(Node *node) {
    World *world = node->world;
    world_trace(world, "node %d ends", number_of(node));
    for (guint i = 0; i < world->requests->len; i++)
        if (((Request *)world->requests->pdata[i])->node == node)
            ((Request *)world->requests->pdata[i])->node = NULL;
    broker_forget(world, node);
    if (node->pipeline)
        world->known += pipeline_counters(node->pipeline)->known;
    g_clear_pointer(&node->pipeline, pipeline_free);
    check_offsets(world); // abandoning records must not finish them
    for (int i = 0; i < PARTITIONS; i++)
        g_clear_pointer(&node->trackers[i], offset_tracker_free);
    g_clear_pointer(&node->change, switch_free);
    g_clear_pointer(&node->seen, generation_free);
    g_free(node->thaw);
    *node = (Node){.world = world};
}

void node_read(Node *node) {
    World *world = node->world;
    int partition = world_pick(world, PARTITIONS);
    OffsetTracker *tracker = node->trackers[partition];
    const GArray *entries = world->partitions[partition].entries;
    if (!tracker || !can_reach_kafka(node) || node->stopping)
        return;
    int64_t offset = offset_tracker_position(tracker);
    for (int left = 1 + world_pick(world, 6);
         left > 0 && offset < entries->len && !pipeline_is_full(node->pipeline); offset++) {
        const Entry *entry = &g_array_index(entries, Entry, offset);
        if (entry->is_hole)
            continue;
        world_trace(world, "node %d reads %d/%ld", number_of(node), partition, (long)offset);
        g_autofree Record *record = broker_fetch(world, partition, offset);
        Record *admitted = offset_tracker_admit(tracker, record);
        admitted->is_late = world->lagging && world_chance(world, 90);
        admitted->footprint += world->lagging ? PADDING : 0; // as large, but quicker to read
        pipeline_take(node->pipeline, admitted, world->now_ms);
        left--;
    }
    if (offset == entries->len)
        offset_tracker_skip_to(tracker, offset);
}

void node_step(Node *node) {
    World *world = node->world;
    if (!node->pipeline || node->frozen)
        return;
    pipeline_step(node->pipeline, world->now_ms, node->stopping);
    check_that(world, pipeline_check(node->pipeline, NULL), "a daemon gave up");
    check_that(world, node->requests <= 2 * settings_integer(world->settings, SETTING_RUN_REQUESTS),
               "too many requests are in flight");
    world->has_spooled |= pipeline_longest_wait_ms(node->pipeline, world->now_ms) > 1000;
    world->has_rewound |= pipeline_must_rewind(node->pipeline);
    if (pipeline_must_rewind(node->pipeline) ||
        (node->stopping && pipeline_is_empty(node->pipeline))) {
        node_commit(node);
        node_kill(node);
    }
}

void node_commit(Node *node) {
    for (int i = 0; i < PARTITIONS && can_reach_kafka(node); i++)
        if (node->trackers[i])
            node->target->committed[i] = offset_tracker_safe_offset(node->trackers[i]);
}

void node_follow_group(Node *node) {
    for (int i = 0; i < PARTITIONS && can_reach_kafka(node); i++) {
        const Partition *partition = &node->world->partitions[i];
        if (partition->owner != number_of(node))
            g_clear_pointer(&node->trackers[i], offset_tracker_free);
        else if (!node->trackers[i])
            node->trackers[i] = offset_tracker_new(node->target->committed[i]);
    }
}

void node_follow_aliases(Node *node) {
    World *world = node->world;
    if (!node->pipeline || node->frozen || world->faults.engine_status)
        return;
    g_autofree char *thaw = g_steal_pointer(&node->thaw);
    if (thaw) {
        world_trace(world, "node %d undoes a switch", number_of(node));
        simulated_change_aliases(world, thaw);
        return;
    }
    const Generation *live = world->live->generation;
    pipeline_confirm(node->pipeline, live, world->now_ms);
    SwitchFollowerAction action =
        switch_follower_judge(&node->follower, node->target->generation, live, world->now_ms);
    if (action == SWITCH_FOLLOWER_THAW)
        node->thaw = aliases_thaw(live, node->follower.marker);
    if (action == SWITCH_FOLLOWER_RESTART)
        node_kill(node);
}
