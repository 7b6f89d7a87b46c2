// A generation: N indices with their aliases, Redis keys and consumer group, which share a random
// id. It describes itself in the indices' _meta, and the read aliases say which one is live.
#pragma once

#include "common/error.h"
#include "common/json.h"

// A release runs no daemon, replay or verify on a feed of a later format than its own. So nothing
// that needs format 2 is written into a generation of format 1, which 0.1.0 may be writing too.
enum { GENERATION_LATEST_FORMAT = 2 };

typedef struct {
    char *name;
    char *write_alias;    // the daemons', while the generation is live
    char *load_alias;     // a replay's, while it is not
    char *uuid;           // NULL if the index is missing
    char *history;        // a new one with every restore in place; NULL before the first
    json_object *aliases; // that it has now, by name
    int replicas;
    bool async_translog;
    bool replicates_segments;
} GenerationIndex;

typedef struct {
    char *prefix;
    char *name; // "opfeed-g1a2b3c4d", which starts every other name and is the consumer group
    int64_t created_ms;
    int64_t format;
    int64_t raised_ms; // until when daemons may have read events for format 1; or 0

    json_object *priorities; // key -> sources
    json_object *attributes; // a declared key -> "filter", "search" or "both"
    json_object *input;      // the settings by which its events are read
    json_object *outputs;    // the topics of its changes and dead letters; NULL if not on record
    json_object *undo;    // the record before the last change of input (see reconfigure.h), or NULL
    GStrv topics;         // those that have been enrolled (see gaps.h)
    json_object *origins; // offsets (see offsets.h) below which nothing was ever the feed's
    int64_t revision;     // how often `init` has changed the topics, input, outputs or format
    int64_t epoch;        // how often the feed's topics have been re-created
    bool exceeds_events;  // it may hold claims that its topics and input no longer give
    int64_t voids;        // how many of the voids on record it is known to be free of

    // How many entries of the record of exclusions bind its daemons, while it is live. The names of
    // the write aliases end in that number, so a daemon that knows fewer cannot write.
    int64_t exclusions;

    // Documents only ever gain claims, so these stay true, however late or often they are stored.
    bool complete;     // it has been loaded, and may go live
    json_object *held; // offsets below which it holds every event, once its indices are copied
    int64_t copied;    // how many indices of its predecessor it holds
    char *recipe;      // a digest of how it is being built; NULL once it has been live

    unsigned count;
    GenerationIndex indices[];
} Generation;

// Describes a generation that does not exist yet. `priorities` is a JSON object.
Generation *generation_plan(const char *prefix, unsigned count, const char *priorities);

// Reads the engine's description of one generation's indices.
Generation *generation_read(const char *prefix, json_object *indices, GError **error);

void generation_free(Generation *generation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generation, generation_free)

// Also renames the write aliases, in this description.
void generation_set_exclusions(Generation *generation, int64_t count);

// New strings: the alias that gives that number, and the write alias of an index under it.
char *generation_exclusions_alias(const Generation *generation, int64_t count);
char *generation_write_alias(const Generation *generation, unsigned index, int64_t count);

// The generation's _meta, as a new tree.
json_object *generation_meta(const Generation *generation);

unsigned generation_index_of(const Generation *generation, const char *organization_id);
bool generation_is_live(const Generation *generation);

// "live", "ready" or "unfinished".
const char *generation_state(const Generation *generation);

// The first of its indices that does not exist, or NULL.
const char *generation_missing_index(const Generation *generation);

// Whether both have the same topics, input, outputs and format on record.
bool generation_has_same_settings(const Generation *one, const Generation *other);

// Whether `now` has nothing that a daemon started on `before` does not know of.
bool generation_is_unchanged(const Generation *before, const Generation *now);
