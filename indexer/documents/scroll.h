// Reads the documents of one index, visible or not, as of the index's last refresh.
#pragma once

#include "indexer/client/elastic.h"
#include "indexer/documents/bulk.h"

typedef struct {
    const char *id;
    const char *routing;
    Revision revision;
    json_object *source;
} Hit;

// The hit lasts until the call returns. Returning false, with `error` set, ends the scroll.
typedef bool HitVisit(void *context, const Hit *hit, GError **error);

typedef struct {
    const char *index;
    json_object *query; // or NULL for all
    int64_t page_size;
} ScrollPlan;

// It fails rather than leave a document out. After ERROR_UNAVAILABLE the caller may begin again.
bool scroll_index(Elastic *elastic, ScrollPlan plan, HitVisit *visit, void *context,
                  GError **error);
