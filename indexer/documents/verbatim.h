// Reads the reply to a search without making a tree of each document, for a caller that only
// passes them on.
#pragma once

#include "common/json.h"

// As tree_parse. But a `_source` has only `organization_id` and `account_id` as members, while its
// tree_text is all that the engine sent, less what fetch_strip removes. One that has a
// `related_id`, which may have to be hidden, is read as usual.
json_object *verbatim_parse(const char *text, size_t size);
