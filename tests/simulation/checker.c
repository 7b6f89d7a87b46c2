// The invariants of docs/architecture.md, as seen from the servers.
#include "tests/simulation/world.h"
#include "tests/support/sample.h"

#include <string.h>

void check_that(World *world, bool holds, const char *format, ...) {
    if (holds || world->failure)
        return;
    va_list arguments;
    va_start(arguments, format);
    world->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static State *state_of(const Version *version) {
    return version ? version->state : NULL;
}

static bool is_finished(const Entry *entry) {
    return entry->is_hole || entry->lettered ||
           (entry->operation && state_includes(state_of(entry->operation->durable), entry->state));
}

// Whatever a ledger would let be stored counts, whether or not it is committed yet.
void check_offsets(World *world) {
    for (int i = 0; i < PARTITIONS; i++) {
        Partition *partition = &world->partitions[i];
        for (const Node *node = world->nodes; node < world->nodes + NODES; node++)
            for (; node->ledgers[i] && partition->checked < ledger_safe_offset(node->ledgers[i]);
                 partition->checked++)
                check_that(
                    world,
                    is_finished(&g_array_index(partition->entries, Entry, partition->checked)),
                    "an offset passed the unfinished record %d/%ld", i, (long)partition->checked);
    }
}

static int tier_of(const World *world, const Version *version) {
    if (!version)
        return -1;
    g_auto(Verdict) verdict;
    verdict_reach(&verdict, version->state, world->priorities);
    return verdict.winners[FIELD_STATUS] ? status_tier(verdict.winners[FIELD_STATUS]->status) : -1;
}

void check_write(World *world, const Operation *operation, const Version *version) {
    const char *id = operation->id;
    check_that(world, state_includes(version->state, state_of(operation->current)),
               "a write of %s lost claims of the version that it replaced", id);
    check_that(world, state_includes(operation->said, version->state),
               "%s has claims that no event made", id);
    check_that(world, !state_limit_passed(version->state), "%s is past a limit", id);
    check_that(world,
               !operation->calm || tier_of(world, version) >= tier_of(world, operation->current),
               "the status of %s rolled back", id);
}

void check_cache_entry(World *world, const char *key, const GString *entry) {
    const Operation *operation = world_operation(world, strrchr(key, ':') + 1);
    Revision revision = {0};
    g_autoptr(State) state = cache_entry_read(key, entry, &revision);
    check_that(world, state != NULL, "the entry of %s does not open", operation->id);
    for (guint i = 0; i < operation->versions->len; i++) {
        const Version *version = operation->versions->pdata[i];
        if (memcmp(&version->revision, &revision, sizeof revision) == 0)
            check_that(world, state_includes(state, version->state),
                       "a sequence number of %s was cached without its claims", operation->id);
    }
}

void check_letter(World *world, const Entry *entry) {
    g_autoptr(State) with =
        entry->operation ? state_merge(state_of(entry->operation->durable), entry->state) : NULL;
    check_that(world, !entry->operation || state_limit_passed(with),
               "a valid event was dead-lettered");
}

// Which events of a crowded operation fit depends on their order; check_letter has seen to the
// rest.
void check_converged(World *world) {
    for (const Operation *operation = world->operations; operation < world->operations + OPERATIONS;
         operation++) {
        g_autofree char *folded = sample_document(operation->key, operation->said,
                                                  world->priorities, DOCUMENT_WITH_CLAIMS);
        if (!state_limit_passed(operation->said))
            check_that(world,
                       g_str_equal(folded, operation->durable ? operation->durable->text : ""),
                       "%s is not the fold of its events", operation->id);
    }
}
