#include "aggregator/pipeline/seal.h"

#include "indexer/generation/aliases.h"

#include <inttypes.h>

enum { DIGITS = 12 };

Seal seal_of(const Generation *generation, const char *changes_topic) {
    // A repair raises such an alias before its first write, and lowers it after its last. And a
    // daemon of 0.1.0 would take a sealed entry for a damaged one, and its repair leaves no trace.
    g_auto(GStrv) unpublished = aliases_unpublished(generation);
    if (*unpublished || generation->format == 1)
        return 0;
    const char *repaired = aliases_trace(generation, TRACE_REPAIRED);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %" PRId64 " %" PRId64 " %s %s", generation->name,
                    aliases_era(generation), generation->exclusions, repaired ? repaired : "",
                    changes_topic ? changes_topic : "");
    for (const GenerationIndex *index = generation->indices;
         index < generation->indices + generation->count; index++)
        g_string_append_printf(text, " %s %s", index->uuid ? index->uuid : "",
                               index->history ? index->history : "");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    digest[DIGITS] = '\0';
    return 1 + g_ascii_strtoll(digest, NULL, 16);
}
