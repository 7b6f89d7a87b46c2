// Totals as the command line and the API give them.
#pragma once

#include "indexer/snapshot.h"

// NULL is BY_NOTHING. An error's message starts with "by".
bool sums_read_grouping(const char *name, Grouping *by, GError **error);

// An array of Total, of the operations that a search would show. It loosens the plan's spelling
// as that would.
GArray *sums_fetch(const Settings *settings, Elastic *elastic, Shelf shelf, TotalsPlan *plan,
                   GError **error);

// Appends a JSON object.
void sums_write(GString *out, const Total *total, Grouping by);
