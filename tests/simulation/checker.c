// The invariants of docs/architecture.md, as seen from the servers.
#include "indexer/documents/fetch.h"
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

// Which of a crowded operation's events fit depends on their order, and a replay has its own.
static bool is_excused(const World *world, const Operation *operation) {
    return operation->crowded && world->replayed;
}

// A letter for an operation's limit excuses none of the record's other events.
static bool may_be_lacking(const World *world, const Entry *entry, const Operation *operation) {
    return is_excused(world, operation) || entry->sent_again ||
           (entry->dead_lettered && operation->crowded);
}

static State *durable_state(const World *world, Projection *projection, const Said *said) {
    return state_of(world_document(world, projection, said->operation)->durable);
}

static bool is_finished(const World *world, Projection *projection, const Entry *entry) {
    for (const Said *said = entry->events; said < entry->events + entry->count; said++)
        if (!may_be_lacking(world, entry, said->operation) &&
            !state_includes(durable_state(world, projection, said), said->state))
            return false;
    return entry->is_hole || entry->dead_lettered || !entry->invalid;
}

void check_finished(World *world, Projection *projection, int partition, int64_t offset) {
    const GArray *entries = world->partitions[partition].entries;
    for (int64_t *checked = &projection->checked[partition]; *checked < offset; ++*checked)
        check_that(world, is_finished(world, projection, &g_array_index(entries, Entry, *checked)),
                   "an offset passed the unfinished record %d/%ld", partition, (long)*checked);
}

static void check_announced(World *world, Partition *partition, int64_t offset) {
    for (; world->announcing && partition->announced < offset; partition->announced++) {
        const Entry *entry = &g_array_index(partition->entries, Entry, partition->announced);
        for (const Said *said = entry->events; said < entry->events + entry->count; said++)
            check_that(world,
                       may_be_lacking(world, entry, said->operation) ||
                           state_includes(said->operation->announced, said->state),
                       "an offset passed a record that is in no change");
    }
}

// Whatever an offset tracker would let be stored counts, whether or not it is committed yet.
void check_offsets(World *world) {
    for (const Node *node = world->nodes; node < world->nodes + DAEMONS; node++)
        for (int i = 0; i < PARTITIONS; i++)
            if (node->trackers[i]) {
                int64_t offset = offset_tracker_safe_offset(node->trackers[i]);
                check_finished(world, node->target, i, offset);
                check_announced(world, &world->partitions[i], offset);
            }
}

void check_switch(World *world, const Projection *from, const Projection *to) {
    for (int i = 0; i < OPERATIONS; i++)
        check_that(world,
                   is_excused(world, &world->operations[i]) ||
                       state_includes(state_of(to->documents[i].replicated),
                                      state_of(from->documents[i].current)),
                   "a switch took back what %s had shown", world->operations[i].id);
}

static int tier_of(const World *world, const Version *version) {
    if (!version)
        return -1;
    g_auto(Winners) winners;
    winners_choose(&winners, version->state, world->priorities);
    return winners.by_field[FIELD_STATUS] ? status_tier(winners.by_field[FIELD_STATUS]->status)
                                          : -1;
}

void check_write(World *world, const Operation *operation, const Document *document,
                 const Version *version) {
    const char *id = operation->id;
    check_that(world, state_includes(version->state, state_of(document->current)),
               "a write of %s lost claims of the version that it replaced", id);
    check_that(world, state_includes(operation->said, version->state),
               "%s has claims that no event made", id);
    check_that(world, !state_limit_passed(version->state), "%s is past a limit", id);
    check_that(world,
               !operation->calm || tier_of(world, version) >= tier_of(world, document->current),
               "the status of %s rolled back", id);
}

static const Version *find_version(const Document *document, Revision revision) {
    for (guint i = 0; i < document->versions->len; i++) {
        const Version *version = document->versions->pdata[i];
        if (memcmp(&version->revision, &revision, sizeof revision) == 0)
            return version;
    }
    return NULL;
}

void check_change(World *world, Projection *projection, const Record *change) {
    g_autofree char *id = bytes_to_string(change->key);
    Operation *operation = world_operation(world, id);
    g_autoptr(json_object) value = tree_parse(change->value.data, change->value.size);
    int64_t era = tree_integer(tree_member(value, "era"), 0);
    Revision revision = {.term = tree_integer(tree_member(value, "primary_term"), 0),
                         .sequence = tree_integer(tree_member(value, "seq_no"), -1)};
    const Version *version = find_version(world_document(world, projection, operation), revision);
    g_autoptr(json_object) written =
        version ? tree_parse(version->text, strlen(version->text)) : NULL;
    if (written)
        fetch_strip(written);
    check_that(world, written && json_object_equal(written, tree_member(value, "document")),
               "a change of %s is not the version that it names", id);
    if (!version)
        return;
    g_autoptr(State) before = operation->announced;
    operation->announced = state_merge(before, version->state);
    if (era > operation->greatest_era ||
        (era == operation->greatest_era &&
         revision_is_later(revision, operation->greatest->revision))) {
        operation->greatest = version;
        operation->greatest_era = era;
    }
}

void check_cache_entry(World *world, const char *key, const GString *entry) {
    const Operation *operation = world_operation(world, strrchr(key, ':') + 1);
    CacheEntry read = cache_entry_read(key, entry);
    g_autoptr(State) state = read.state;
    check_that(world, state != NULL, "the entry of %s does not open", operation->id);
    Projection *projection = world->generations;
    while (!g_str_has_prefix(key, projection->generation->name))
        projection++;
    const Version *version =
        find_version(world_document(world, projection, operation), read.revision);
    check_that(world, state_equal(state, state_of(version)),
               "the entry of %s is not the version that it names", operation->id);
}

void check_dead_letter(World *world, Projection *projection, const Entry *entry) {
    bool at_fault = entry->invalid;
    for (const Said *said = entry->events; said < entry->events + entry->count; said++) {
        g_autoptr(State) with = state_merge(durable_state(world, projection, said), said->state);
        at_fault |= state_limit_passed(with) != NULL;
    }
    check_that(world, at_fault, "a valid record was dead-lettered");
}

// Which events of a crowded operation fit depends on their order; check_dead_letter has seen to the
// rest.
void check_converged(World *world) {
    for (const Operation *operation = world->operations; operation < world->operations + OPERATIONS;
         operation++) {
        g_autofree char *folded = sample_document(operation->key, operation->said,
                                                  world->priorities, DOCUMENT_WITH_CLAIMS);
        const Version *durable = world_document(world, world->live, operation)->durable;
        if (state_limit_passed(operation->said))
            continue;
        check_that(world, g_str_equal(folded, durable ? durable->text : ""),
                   "%s is not the fold of its events", operation->id);
        check_that(world,
                   !world->announcing ||
                       g_str_equal(folded, operation->greatest ? operation->greatest->text : ""),
                   "the greatest change of %s is not its document", operation->id);
    }
}
