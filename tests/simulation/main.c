// simulation FIRST_SEED COUNT: runs that many seeds. With a count of 1 it prints what happens.
#include "indexer/generation/aliases.h"
#include "tests/simulation/world.h"

enum { FAULTY_STEPS = 1500, HEALTHY_STEPS = 20000, RECORDS = 100 };

static Node *pick_node(World *world) {
    return &world->nodes[world_pick(world, NODES)];
}

static void kill_node(World *world) {
    node_kill(pick_node(world));
}

static Node *pick_daemon(World *world) {
    return &world->nodes[world_pick(world, DAEMONS)];
}

static Node *pick_replay(World *world) {
    return &world->nodes[DAEMONS + world_pick(world, REPLAYS)];
}

static void start_replay(World *world) {
    replay_start(pick_replay(world));
}

static void stop_daemon(World *world) {
    Node *node = pick_daemon(world);
    node->stopping = node->pipeline != NULL;
}

static void freeze_or_thaw(World *world) {
    pick_node(world)->frozen = world_chance(world, 40);
}

static void rebalance(World *world) {
    int partition = world_pick(world, PARTITIONS);
    world->partitions[partition].owner = world_pick(world, DAEMONS);
}

static void engine_trouble(World *world) {
    static const int statuses[] = {0, 0, 0, 0, 0, -1, 401, 429, 503};
    world->faults.engine_status = statuses[world_pick(world, G_N_ELEMENTS(statuses))];
}

static void index_trouble(World *world) {
    static const int statuses[] = {0, 0, 0, 0, 400, 403, 404, 429, 503};
    int index = world_pick(world, MOST_INDICES);
    world->faults.index_status[index] = statuses[world_pick(world, G_N_ELEMENTS(statuses))];
}

static void size_limit(World *world) {
    world->faults.small_requests_only = world_chance(world, 50);
}

static void replica_lag(World *world) {
    world->faults.replica_lag_percent = 45 * world_pick(world, 3);
}

static void bad_replies(World *world) {
    world->faults.bad_reply_percent = world_pick(world, 50);
}

static void redis_trouble(World *world) {
    world->faults.redis_failure_percent = 50 * world_pick(world, 3);
}

static void broker_trouble(World *world) {
    world->faults.broker_away = world_chance(world, 25);
}

#define FAULT(function)                                                                            \
    { #function, function }
static const struct {
    const char *name;
    void (*inject)(World *);
} faults[] = {
    FAULT(kill_node),           FAULT(stop_daemon),     FAULT(freeze_or_thaw),
    FAULT(rebalance),           FAULT(engine_trouble),  FAULT(index_trouble),
    FAULT(size_limit),          FAULT(bad_replies),     FAULT(engine_time_out),
    FAULT(engine_fail_over),    FAULT(redis_trouble),   FAULT(redis_flush),
    FAULT(redis_take_snapshot), FAULT(redis_roll_back), FAULT(redis_corrupt),
    FAULT(broker_trouble),      FAULT(start_replay),    FAULT(replica_lag),
    FAULT(engine_restore),
};

static void step(World *world) {
    static void (*const of_daemons[])(Node *) = {
        node_read, node_read,  node_read,   node_step,         node_step,
        node_step, node_start, node_commit, node_follow_group, node_follow_aliases};
    world->now_ms += world_pick(world, world_chance(world, 2) ? 2000 : 30);
    int what = world_pick(world, G_N_ELEMENTS(of_daemons) + 5);
    if (what < (int)G_N_ELEMENTS(of_daemons))
        of_daemons[what](pick_daemon(world));
    else if (what == G_N_ELEMENTS(of_daemons))
        broker_deliver(world);
    else
        engine_advance(world);
    if (world_chance(world, 50))
        replay_step(pick_replay(world));
    check_offsets(world);
}

// Each seed has only some kinds of fault, because one kind can hide what another would show.
static void run_with_faults(World *world) {
    guint32 enabled = g_rand_int(world->random);
    int fault_percent = 1 + world_pick(world, 15);
    int large_percent = world_chance(world, 3) ? 25 : 0;
    for (int i = 0; i < FAULTY_STEPS && !world->failure; i++) {
        int fault = world_pick(world, G_N_ELEMENTS(faults));
        if ((enabled >> fault & 1) && world_chance(world, fault_percent)) {
            world_trace(world, "%s", faults[fault].name);
            faults[fault].inject(world);
        }
        if (world_pick(world, FAULTY_STEPS) < RECORDS)
            broker_produce(world, world_chance(world, large_percent));
        step(world);
    }
}

static bool is_all_committed(const World *world) {
    for (int i = 0; i < PARTITIONS; i++)
        if (world->live->committed[i] < world->partitions[i].entries->len)
            return false;
    for (int i = DAEMONS; i < NODES; i++)
        if (world->nodes[i].pipeline)
            return false;
    return !aliases_marker(world->live->generation);
}

static void heal(World *world) {
    world_trace(world, "everything heals");
    world->faults = (Faults){0};
    for (int i = 0; i < NODES; i++)
        world->nodes[i].frozen = false;
    for (int i = 0; i < HEALTHY_STEPS && !is_all_committed(world) && !world->failure; i++)
        step(world);
    check_that(world, is_all_committed(world), "the daemons did not catch up");
    check_converged(world);
}

int main(int count, char **words) {
    guint64 first = 0, seeds = 0;
    if (count != 3 || !g_ascii_string_to_unsigned(words[1], 10, 0, G_MAXUINT32, &first, NULL) ||
        !g_ascii_string_to_unsigned(words[2], 10, 1, G_MAXUINT32, &seeds, NULL)) {
        fputs("Usage: simulation FIRST_SEED COUNT\n", stderr);
        return 2;
    }
    bool failed = false;
    unsigned switches = 0, spools = 0;
    guint64 known = 0;
    for (guint64 i = 0; i < seeds && !failed; i++) {
        World *world = world_new((guint32)(first + i), seeds == 1);
        run_with_faults(world);
        heal(world);
        failed = world->failure != NULL;
        if (failed)
            printf("seed %u failed: %s; replay it with: %s %u 1\n", world->seed, world->failure,
                   words[0], world->seed);
        switches += world->switches;
        world->tracing = false;
        known += world->known;
        spools += world->has_spooled;
        world_free(world);
    }
    if (!failed)
        printf("%s seeds from %s kept every invariant and converged, through %u switches, %u "
               "spooled backlogs and %" G_GUINT64_FORMAT " known records\n",
               words[2], words[1], switches, spools, known);
    return failed;
}
