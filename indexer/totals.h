// Counts and exact sums of a query's operations, by currency, direction and status.
#pragma once

#include "indexer/search.h"

typedef enum {
    BY_NOTHING,
    BY_DAY,
    BY_MONTH,
    BY_ACCOUNT,
    BY_TYPE,
    BY_COUNTERPARTY,
    BY_COUNT
} Grouping;

// "day", "month" and so on; NULL for BY_NOTHING.
const char *totals_grouping_name(Grouping by);

typedef struct {
    char *group; // NULL if there is no grouping, or the operations lack its field
    char *currency;
    char *direction;
    char *status;
    int64_t count;
    __extension__ unsigned __int128 scaled;
} Total;

// An array of Total, sorted by its four keys. Days and months are those of `zone`.
GArray *totals_fetch(Elastic *elastic, const Query *query, Spelling spelling, Grouping by,
                     GTimeZone *zone, GError **error);
