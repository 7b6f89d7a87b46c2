// Totals of a long history, from a snapshot of its months and a fresh sum of those that changed.
#pragma once

#include "indexer/totals.h"

// Where snapshots are kept. It may forget them, damage them or be away, which costs speed only.
typedef struct {
    void *context;
    // False if it is away. `*value` is a new string, or NULL for none.
    bool (*get)(void *context, const char *key, char **value);
    void (*put)(void *context, const char *key, const char *value);
} Shelf;

// What totals_fetch gives. It keeps a snapshot for `least` operations or more, by nothing or by
// month.
GArray *snapshot_totals(Elastic *elastic, TotalsPlan plan, Shelf shelf, int64_t least,
                        GError **error);

// Totals by month as text; docs/formats.md describes it. Reading gives none from text that is not
// sound.
char *snapshot_write(const char *key, const GArray *rows);
GArray *snapshot_read(const char *key, const char *text);
