// Creates a generation's indices, and gives them the fields that they lack.
#pragma once

#include "indexer/generation/catalog.h"

// The text analysis that new indices get: index.analysis_file, or the built-in one.
json_object *provision_read_analysis(const Settings *settings, GError **error);

// The engine's settings for a new index. Its shards, replicas, refresh and codec are those of
// `live`, which may be NULL, unless `settings` give them.
json_object *provision_plan(Elastic *elastic, const Settings *settings, json_object *analysis,
                            const Generation *live, GError **error);

// Those settings and the mapping, as JSON. With no generation, it has no _meta.
char *provision_describe(json_object *plan, const Generation *generation);

// The names of the index.* settings that were given, and that the generation's indices lack.
GStrv provision_unapplied(Elastic *elastic, const Settings *settings, json_object *analysis,
                          const Generation *generation, GError **error);

// Creates those of the generation's indices that it lacks, with no aliases.
bool provision_indices(Elastic *elastic, json_object *plan, const Generation *generation,
                       GError **error);

// A copy of the plan with no replica and no refresh; and the way back from that to the plan.
json_object *provision_plan_for_loading(json_object *plan);
bool provision_end_loading(Elastic *elastic, json_object *plan, const Generation *generation,
                           GError **error);

// The part of today's mapping that any of the generation's indices lacks, by the field's name.
json_object *provision_missing_fields(Elastic *elastic, json_object *analysis,
                                      const Generation *generation, GError **error);

// Fails if there is any.
bool provision_check_fields(Elastic *elastic, const Generation *generation, GError **error);

// Adds such fields to all of its indices. An earlier release does not notice them.
bool provision_fields(Elastic *elastic, const Generation *generation, json_object *fields,
                      GError **error);

// Creates the first generation and makes it live, all or nothing. Of two at once, one fails.
bool provision_first(Elastic *elastic, const Settings *settings, json_object *analysis,
                     const Generation *generation, GError **error);
