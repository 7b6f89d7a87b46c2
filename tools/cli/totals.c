#include "aggregator/operation/money.h"
#include "aggregator/redis.h"
#include "tools/cli/inquiry.h"
#include "tools/cli/table.h"

#include <inttypes.h>
#include <signal.h>

static bool read_grouping(const Call *call, Grouping *by, GError **error) {
    const char *name = call_value(call, "by");
    for (*by = BY_NOTHING; *by < BY_COUNT; ++*by)
        if (g_strcmp0(name, totals_grouping_name(*by)) == 0)
            return true;
    return error_set(error, ERROR_USAGE,
                     "--by must be day, month, account, type or counterparty, not \"%s\"", name);
}

static void print_json(const Total *total, const char *group_name, const char *value) {
    g_autoptr(GString) line = g_string_new("{");
    if (total->group)
        json_write_member(line, group_name, total->group);
    else if (group_name)
        g_string_append_printf(line, "\"%s\":null", group_name);
    json_write_member(line, "currency", total->currency);
    json_write_member(line, "direction", total->direction);
    json_write_member(line, "status", total->status);
    g_string_append_printf(line, ",\"count\":%" PRId64 ",\"value\":\"%s\"}", total->count, value);
    print_line(line);
}

static void add_row(Table *table, const Total *total, const char *group_name, const char *value) {
    if (group_name)
        table_add(table, total->group);
    table_add(table, total->currency);
    table_add(table, total->direction);
    table_add(table, total->status);
    table_add_printf(table, "%" PRId64, total->count);
    table_add(table, value);
}

static void print_totals(const GArray *totals, const char *group_name, Output output) {
    const Column columns[] = {{group_name, COLUMN_PROSE},  {"currency", COLUMN_WHOLE},
                              {"direction", COLUMN_WHOLE}, {"status", COLUMN_WHOLE},
                              {"count", COLUMN_NUMBER},    {"value", COLUMN_NUMBER}};
    size_t first = group_name ? 0 : 1;
    g_autoptr(Table) table = table_new(output == OUTPUT_CSV ? TABLE_CSV : TABLE_ALIGNED,
                                       columns + first, G_N_ELEMENTS(columns) - first);
    for (guint i = 0; i < totals->len; i++) {
        const Total *total = &g_array_index(totals, Total, i);
        g_autoptr(GString) value = g_string_new(NULL);
        g_autoptr(GString) grouped = g_string_new(NULL);
        money_write(value, total->scaled, total->currency);
        inquiry_write_grouped(grouped, value->str);
        if (output == OUTPUT_JSON)
            print_json(total, group_name, value->str);
        else
            add_row(table, total, group_name, output == OUTPUT_CSV ? value->str : grouped->str);
    }
    table_end(table);
}

static GArray *fetch(const Settings *settings, TotalsPlan *plan, GError **error) {
    g_autoptr(Elastic) elastic = elastic_new(settings);
    g_autoptr(Redis) redis = redis_new(settings);
    int64_t least = settings_integer(settings, SETTING_FEED_SNAPSHOT_OPERATIONS);
    signal(SIGPIPE, SIG_IGN);
    GArray *totals = snapshot_totals(elastic, *plan, redis_shelf(redis), least, error);
    while (totals && totals->len == 0 && query_loosen(plan->query, &plan->spelling)) {
        g_array_unref(totals);
        totals = snapshot_totals(elastic, *plan, redis_shelf(redis), least, error);
    }
    signal(SIGPIPE, SIG_DFL);
    return totals;
}

static ExitStatus run(const Call *call, GError **error) {
    g_auto(Inquiry) inquiry;
    Grouping by = BY_NOTHING;
    if (!inquiry_read(&inquiry, call, error) || !read_grouping(call, &by, error))
        return EXIT_USAGE;
    TotalsPlan plan = {inquiry.query, SPELLING_EXACT, by, g_time_zone_get_identifier(inquiry.zone)};
    g_autoptr(GArray) totals = fetch(call->settings, &plan, error);
    if (!totals)
        return EXIT_UNFINISHED;
    print_totals(totals, totals_grouping_name(by), inquiry.output);
    inquiry_remark(&inquiry, totals->len > 0, plan.spelling);
    if (totals->len > 0 && inquiry.window_ms && inquiry.output == OUTPUT_TABLE)
        tell("These are of the last %s months; --all or --from goes further back.",
             settings_text(call->settings, SETTING_FEED_WINDOW_MONTHS));
    return EXIT_DONE;
}

const Command totals_command = {
    .name = "totals",
    .arguments = "--org ID [TEXT...]",
    .summary = "Print exact sums by currency, direction and status.\n"
               "It counts the operations that `search` would show.",
    .examples = "  opfeed totals --org org-1 --all\n"
                "  opfeed totals --org org-1 --from 2026 --status posted --by month --csv",
    .shared_options = inquiry_options,
    .options =
        (const Option[]){{"by", "GROUP", "Also by day, month, account, type or counterparty", NULL},
                         {0}},
    .run = run,
};
