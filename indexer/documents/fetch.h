// Documents by their ids as they are now, without waiting for a refresh, in whichever generation is
// live. Every acknowledged write shows, and none goes back.
#pragma once

#include "indexer/client/elastic.h"

// The reply has an item for each of the ids, which are documents' and at least one.
json_object *fetch_documents(Elastic *elastic, const char *prefix, const GPtrArray *ids,
                             GError **error);

// False if that one could not be read. `*document`, which the reply owns, is as it is stored, or
// NULL if there is none.
bool fetch_take_stored(json_object *reply, size_t place, const char *id, json_object **document);

// Removes the members of a stored document that are only for opfeed's own use.
void fetch_strip(json_object *document);
extern const char *const fetch_stored_only[]; // their names, and NULL

// Both of those, but `*document` is also NULL if no feed shows it.
bool fetch_take_visible(json_object *reply, size_t place, const char *id, json_object **document);
