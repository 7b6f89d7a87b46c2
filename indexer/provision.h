// Creates a generation's indices and aliases.
#pragma once

#include "indexer/generation.h"

// The text analysis that new indices get: index.analysis_file, or the built-in one.
json_object *provision_read_analysis(const Settings *settings, GError **error);

// Creates the first generation and makes it live, all or nothing. Of two at once, one fails.
bool provision_first(Elastic *elastic, const Settings *settings, json_object *analysis,
                     const Generation *generation, GError **error);

// Fails, naming it, if an index or alias of the generation is missing.
bool provision_check(Elastic *elastic, const Generation *generation, GError **error);

// Stores the generation's _meta again.
bool provision_update_meta(Elastic *elastic, const Generation *generation, GError **error);
