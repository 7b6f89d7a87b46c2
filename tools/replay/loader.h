// The daemon's own pipeline, writing a generation that is not live. It uses no Redis and writes no
// dead letters. It notes its progress in the generation's _meta, from which a later one goes on.
#pragma once

#include "aggregator/source/decoder.h"
#include "indexer/generation/generation.h"
#include "tools/replay/event_log.h"

typedef struct {
    int64_t most_per_s; // documents or records; 0 for no limit
    bool tolerant;      // go on past an index that is missing, or claims that are damaged
    Decoder *decoder;
    const Exclusions *exclusions;
    bool inherited;          // the generation has documents from an earlier command
    json_object *index_plan; // which its indices get once they are loaded; NULL if they have it
} LoaderPlan;

typedef struct Loader Loader;

// Opens the generation for loading. The arguments outlive the loader.
Loader *loader_new(const Settings *settings, Generation *next, LoaderPlan plan, Log *log,
                   GError **error);
void loader_free(Loader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loader, loader_free)

// Merges in the documents of those of `source`'s indices that are not copied yet.
bool loader_copy(Loader *loader, const Generation *source, GError **error);

// Loads an event log that ends at the last prune's cut, and removes what that prune removed. So an
// operation that got an event afterwards does not get its pruned past back.
bool loader_repeat_prune(Loader *loader, EventLog *event_log, GError **error);

// Works a moment towards the ends that the event log is aimed at.
bool loader_advance(Loader *loader, EventLog *event_log, GError **error);

// Works until it is close behind the ends of the logs, removes what is excluded, waits for the
// replicas, and marks the generation complete. From then on its rate is not limited, and it stores
// no _meta.
bool loader_catch_up(Loader *loader, EventLog *event_log, GError **error);

// Whether it has left out or removed any document.
bool loader_has_excluded(const Loader *loader);

// How many records it has refused.
uint64_t loader_refused(const Loader *loader);
