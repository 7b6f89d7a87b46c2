// A change: a document as it was written, on its way to other services. docs/changes.md describes
// it.
#pragma once

#include "aggregator/stream/record.h"
#include "indexer/bulk.h"

// What all the changes of one daemon have in common.
typedef struct {
    const char *topic;
    const char *generation;
    int64_t era;
} ChangeOrigin;

// `members` is the document without its claims and its closing brace. Free the result with g_free.
Record *change_wrap(const ChangeOrigin *origin, const char *id, Revision revision, Bytes members);
