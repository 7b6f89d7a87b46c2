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
    int64_t sequences; // the sum of the documents' sequence numbers, from totals_fetch_months
} Total;

typedef struct {
    const Query *query;
    Spelling spelling;
    Grouping by;
    const char *zone; // of days and months
} TotalsPlan;

// An empty array of Total, which owns their strings.
GArray *totals_new(void);

// By their four keys.
int total_compare(const void *a, const void *b);

// An array of Total, in that order.
GArray *totals_fetch(Elastic *elastic, TotalsPlan plan, GError **error);

// The same by month, for only those that `months` lists, such as "2026-03".
GArray *totals_fetch_months(Elastic *elastic, TotalsPlan plan, const GPtrArray *months,
                            GError **error);

// The engine's sums are exact below this.
#define TOTALS_EXACT_BELOW 9e15
