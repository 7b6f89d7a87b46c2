#include "tests/simulation/world.h"

#include "indexer/documents/bucket.h"
#include "indexer/generation/aliases.h"
#include "tests/support/sample.h"

int world_pick(World *world, int count) {
    return g_rand_int_range(world->random, 0, count);
}

bool world_chance(World *world, int percent) {
    return world_pick(world, 100) < percent;
}

Operation *world_operation(World *world, const char *id) {
    Operation *operation = world->operations;
    while (!g_str_equal(operation->id, id))
        operation++;
    return operation;
}

Document *world_document(const World *world, Projection *projection, const Operation *operation) {
    return &projection->documents[operation - world->operations];
}

void world_trace(const World *world, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = world->tracing ? g_strdup_vprintf(format, arguments) : NULL;
    va_end(arguments);
    if (text)
        printf("%8ld %s\n", (long)world->now_ms, text);
}

static Settings *pick_settings(World *world) {
    g_auto(SettingFlags) flags = {0};
    flags.values[SETTING_RUN_LINGER_MS] = g_strdup_printf("%d", 100 * world_pick(world, 3));
    flags.values[SETTING_RUN_BULK_DOCUMENTS] =
        g_strdup_printf("%d", 1 + world_pick(world, OPERATIONS));
    flags.values[SETTING_RUN_REQUESTS] = g_strdup_printf("%d", 1 + world_pick(world, 3));
    flags.values[SETTING_RUN_PENDING_MIB] = g_strdup("1");
    flags.values[SETTING_RUN_SWITCH_MS] = g_strdup_printf("%d", 500 + world_pick(world, 8000));
    return settings_load(&flags, (char *[]){NULL}, NULL);
}

static void version_free(void *data) {
    Version *version = data;
    state_unref(version->state);
    g_free(version->text);
    g_free(version);
}

static void entry_clear(void *data) {
    g_free(((Entry *)data)->value);
    for (int i = 0; i < ((Entry *)data)->count; i++)
        state_unref(((Entry *)data)->events[i].state);
}

static void make_generations(World *world) {
    for (unsigned i = 0; i < GENERATIONS; i++) {
        Generation *generation =
            generation_plan("simulated", MOST_INDICES - (i + 1) % GENERATIONS, "{}");
        world->generations[i].generation = generation;
        for (unsigned index = 0; index < generation->count; index++) {
            generation->indices[index].uuid = g_strdup("uuid");
            generation->indices[index].aliases = json_object_new_object();
        }
        for (int each = 0; each < OPERATIONS; each++)
            world->generations[i].documents[each].versions =
                g_ptr_array_new_with_free_func(version_free);
    }
    world->generations->generation->complete = true;
    g_autofree char *aliases = aliases_begin(world->generations->generation, 1);
    simulated_change_aliases(world, aliases);
}

World *world_new(guint32 seed, bool tracing) {
    static const char *const organizations[] = {"org-1", "org-2", "org-3", "org-4"};
    World *world = g_new(World, 1);
    *world = (World){.seed = seed,
                     .random = g_rand_new_with_seed(seed),
                     .tracing = tracing,
                     .messages = g_ptr_array_new(),
                     .requests = g_ptr_array_new(),
                     .term = 1};
    world->announcing = world_chance(world, 75);
    world->lagging = world_chance(world, 20);
    world->settings = pick_settings(world);
    world->mapped = world_chance(world, 30);
    DecoderOptions mapped = {.format = "avro", .mapping = MAPPING};
    world->decoder = decoder_new(world->settings, world->mapped ? &mapped : NULL, NULL);
    decoder_set_schema_port(world->decoder, broker_schema_port(world));
    world->priorities = sample_priorities(world->random);
    redis_flush(world);
    redis_take_snapshot(world);
    make_generations(world);
    for (int i = 0; i < OPERATIONS; i++) {
        OperationKey key = {organizations[i / 2], i % 2 ? "op-a" : "op-b"};
        world->operations[i] = (Operation){.key = key,
                                           .id = document_id(key.organization_id, key.operation_id),
                                           .calm = world_chance(world, 50),
                                           .crowded = i == 0 && world_chance(world, 10)};
    }
    for (int i = 0; i < PARTITIONS; i++) {
        world->partitions[i] =
            (Partition){.entries = g_array_new(FALSE, FALSE, sizeof(Entry)), .owner = i % DAEMONS};
        g_array_set_clear_func(world->partitions[i].entries, entry_clear);
    }
    for (int i = 0; i < NODES; i++) {
        world->nodes[i].world = world;
        node_start(&world->nodes[i]);
    }
    return world;
}

void world_free(World *world) {
    for (int i = 0; i < NODES; i++)
        node_kill(&world->nodes[i]);
    while (world->requests->len > 0)
        engine_advance(world);
    for (int i = 0; i < PARTITIONS; i++)
        g_array_unref(world->partitions[i].entries);
    for (int i = 0; i < OPERATIONS; i++) {
        g_free(world->operations[i].id);
        state_unref(world->operations[i].said);
        state_unref(world->operations[i].announced);
    }
    for (int i = 0; i < GENERATIONS; i++) {
        for (int each = 0; each < OPERATIONS; each++)
            g_ptr_array_unref(world->generations[i].documents[each].versions);
        generation_free(world->generations[i].generation);
    }
    g_hash_table_unref(world->redis);
    g_hash_table_unref(world->redis_snapshot);
    g_ptr_array_unref(world->messages);
    g_ptr_array_unref(world->requests);
    priorities_free(world->priorities);
    decoder_free(world->decoder);
    settings_free(world->settings);
    g_rand_free(world->random);
    g_free(world->failure);
    g_free(world);
}
