// A generation: N indices with their write aliases, Redis keys and consumer group, which share a
// random id. It describes itself in the indices' _meta, and the read aliases say which one is live.
#pragma once

#include "indexer/elastic.h"

typedef struct {
    char *name;
    char *write_alias;
    char *uuid; // NULL if the index is missing
    int replicas;
    bool async_translog;
} GenerationIndex;

typedef struct {
    char *prefix;
    char *name; // "opfeed-g1a2b3c4d", which starts every other name and is the consumer group
    json_object *priorities; // key -> sources
    GStrv topics;            // those that have been enrolled (see history.h)
    unsigned count;
    GenerationIndex indices[];
} Generation;

// Describes a generation that does not exist yet. `priorities` is a JSON object.
Generation *generation_plan(const char *prefix, unsigned count, const char *priorities);

// The live generation, or NULL with `error` set. If there is none, elastic_status is then 404.
Generation *generation_find_live(Elastic *elastic, const char *prefix, GError **error);

// Reads the engine's description of the live indices.
Generation *generation_read(const char *prefix, json_object *indices, GError **error);

void generation_free(Generation *generation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Generation, generation_free)

unsigned generation_index_of(const Generation *generation, const char *organization_id);

// Whether `now` has nothing that a daemon started on `before` does not know of.
bool generation_is_unchanged(const Generation *before, const Generation *now);

// Appends the generation's _meta.
void generation_write_meta(GString *out, const Generation *generation);

// Makes all that has been written searchable.
bool generation_refresh(Elastic *elastic, const Generation *generation, GError **error);
