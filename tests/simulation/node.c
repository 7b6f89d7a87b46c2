// A daemon, as session.c and consumer.c wire it. It learns of the group's decisions only when it
// next looks, so until then two daemons read one partition, and either may commit.
#include "tests/simulation/world.h"

static int number_of(const Node *node) {
    return (int)(node - node->world->nodes);
}

static bool can_reach_kafka(const Node *node) {
    return node->pipeline && !node->frozen && !node->world->weather.broker_away;
}

void node_start(Node *node) {
    World *world = node->world;
    if (node->pipeline)
        return;
    world_trace(world, "daemon %d starts", number_of(node));
    node->pipeline = pipeline_new(&(PipelinePlan){.settings = world->settings,
                                                  .generation = world->generation,
                                                  .priorities = world->priorities,
                                                  .dialect = world->dialect,
                                                  .random = world->random,
                                                  .engine = engine_port(node),
                                                  .cache = simulated_redis_port(node),
                                                  .letters = broker_port(node)});
}

void node_kill(Node *node) {
    World *world = node->world;
    world_trace(world, "daemon %d ends", number_of(node));
    for (guint i = 0; i < world->requests->len; i++)
        if (((Request *)world->requests->pdata[i])->node == node)
            ((Request *)world->requests->pdata[i])->node = NULL;
    broker_forget(world, node);
    g_clear_pointer(&node->pipeline, pipeline_free);
    check_offsets(world); // abandoning records must not finish them
    for (int i = 0; i < PARTITIONS; i++)
        g_clear_pointer(&node->ledgers[i], ledger_free);
    *node = (Node){.world = world};
}

void node_read(Node *node) {
    World *world = node->world;
    int partition = world_pick(world, PARTITIONS);
    Ledger *ledger = node->ledgers[partition];
    const GArray *entries = world->partitions[partition].entries;
    if (!ledger || !can_reach_kafka(node) || node->stopping)
        return;
    int64_t offset = ledger_position(ledger);
    for (int left = 1 + world_pick(world, 6);
         left > 0 && offset < entries->len && !pipeline_is_full(node->pipeline); offset++) {
        const Entry *entry = &g_array_index(entries, Entry, offset);
        if (entry->is_hole)
            continue;
        world_trace(world, "daemon %d reads %d/%ld", number_of(node), partition, (long)offset);
        Record record = {"events", partition, offset, -1,
                         .value = entry->value ? bytes_of_string(entry->value) : (Bytes){0}};
        pipeline_take(node->pipeline, ledger_admit(ledger, &record), world->now_ms);
        left--;
    }
    if (offset == entries->len)
        ledger_skip_to(ledger, offset);
}

void node_step(Node *node) {
    World *world = node->world;
    if (!node->pipeline || node->frozen)
        return;
    pipeline_step(node->pipeline, world->now_ms, node->stopping);
    check_that(world, pipeline_check(node->pipeline, NULL), "a daemon gave up");
    check_that(world, node->requests <= 2 * settings_integer(world->settings, SETTING_RUN_REQUESTS),
               "too many requests are in flight");
    if (node->stopping && pipeline_is_empty(node->pipeline)) {
        node_commit(node);
        node_kill(node);
    }
}

void node_commit(Node *node) {
    for (int i = 0; i < PARTITIONS && can_reach_kafka(node); i++)
        if (node->ledgers[i])
            node->world->partitions[i].committed = ledger_safe_offset(node->ledgers[i]);
}

void node_follow_group(Node *node) {
    for (int i = 0; i < PARTITIONS && can_reach_kafka(node); i++) {
        const Partition *partition = &node->world->partitions[i];
        if (partition->owner != number_of(node))
            g_clear_pointer(&node->ledgers[i], ledger_free);
        else if (!node->ledgers[i])
            node->ledgers[i] = ledger_new(partition->committed);
    }
}
