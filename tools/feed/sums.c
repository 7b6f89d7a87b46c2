#include "tools/feed/sums.h"

#include "aggregator/operation/money.h"

bool sums_read_grouping(const char *name, Grouping *by, GError **error) {
    for (*by = BY_NOTHING; *by < BY_COUNT; ++*by)
        if (g_strcmp0(name, totals_grouping_name(*by)) == 0)
            return true;
    return error_set(error, ERROR_USAGE,
                     "by must be day, month, account, type or counterparty, not \"%s\"", name);
}

GArray *sums_fetch(const Settings *settings, Elastic *elastic, Shelf shelf, TotalsPlan *plan,
                   GError **error) {
    int64_t least = settings_integer(settings, SETTING_FEED_SNAPSHOT_OPERATIONS);
    GArray *totals = snapshot_totals(elastic, *plan, shelf, least, error);
    while (totals && totals->len == 0 && query_loosen(plan->query, &plan->spelling)) {
        g_array_unref(totals);
        totals = snapshot_totals(elastic, *plan, shelf, least, error);
    }
    return totals;
}

void sums_write(GString *out, const Total *total, Grouping by) {
    g_string_append_c(out, '{');
    if (total->group)
        json_write_member(out, totals_grouping_name(by), total->group);
    else if (by != BY_NOTHING)
        g_string_append_printf(out, "\"%s\":null", totals_grouping_name(by));
    json_write_member(out, "currency", total->currency);
    json_write_member(out, "direction", total->direction);
    json_write_member(out, "status", total->status);
    json_write_integer(g_string_append(out, ",\"count\":"), total->count);
    money_write(g_string_append(out, ",\"value\":\""), total->scaled, total->currency);
    g_string_append(out, "\"}");
}
