#include "feed/api/handlers.h"

#include "aggregator/operation/timestamp.h"
#include "feed/search/highlight.h"
#include "feed/search/period.h"
#include "feed/search/resolution.h"
#include "feed/totals/sums.h"

enum { USUAL_LIMIT = 20 };

// The engine knows every old name, but may not know a new one, so it is given this as it was sent.
const char *handler_zone_name(const HandlerCall *call) {
    const char *name = request_value(call->request, "timezone");
    return name ? name : settings_text(call->settings, SETTING_FEED_TIMEZONE);
}

GTimeZone *handler_read_zone(const HandlerCall *call, GError **error) {
    const char *name = request_value(call->request, "timezone");
    if (!name)
        return settings_zone(call->settings, SETTING_FEED_TIMEZONE);
    GTimeZone *zone = period_find_zone(name);
    if (!zone)
        error_set(error, ERROR_USAGE,
                  "timezone must be such as Europe/Moscow, UTC or %%2B03:00, not \"%s\"", name);
    return zone;
}

bool handler_read_flag(const Request *request, const char *name, bool *flag, GError **error) {
    const char *value = request_value(request, name);
    *flag = value && g_strv_contains((const char *[]){"", "true", "1", NULL}, value);
    if (value && !*flag && !g_str_equal(value, "false") && !g_str_equal(value, "0"))
        return error_set(error, ERROR_USAGE, "%s must be true or false, not \"%s\"", name, value);
    return true;
}

static bool read_pin(const Request *request, Pin *pin, GError **error) {
    const char *reading = request_value(request, "reading");
    const char *spelling = request_value(request, "spelling");
    bool exact = false;
    if (!handler_read_flag(request, "exact", &exact, error))
        return false;
    if (spelling && step_of_spelling(spelling) == STEP_COUNT)
        return error_set(error, ERROR_USAGE,
                         "spelling must be exact, one_slip or two_slips, not \"%s\"", spelling);
    if (reading && step_named(reading) == STEP_COUNT)
        return error_set(error, ERROR_USAGE,
                         "reading must be that of an earlier answer, such as typed, not \"%s\"",
                         reading);
    if (exact)
        *pin = (Pin){PIN_EXACT, STEP_LITERAL};
    else if (reading)
        *pin = (Pin){PIN_READING, step_named(reading)};
    else if (spelling)
        *pin = (Pin){PIN_SPELLING, step_of_spelling(spelling)};
    return true;
}

bool handler_read_selection(const HandlerCall *call, GTimeZone *zone, Selection *selection,
                            GError **error) {
    const char *text = request_value(call->request, "q");
    *selection = (Selection){.scope = call->scope,
                             .text = text ? text : "",
                             .filters = call->request->parameters,
                             .mark = "",
                             .text_name = "q",
                             .zone = zone,
                             .lexicon = call->lexicon};
    if (!read_pin(call->request, &selection->pin, error))
        return false;
    return handler_read_flag(call->request, "all", &selection->all, error);
}

static Resolution *read_resolution(const HandlerCall *call, const char *grouped_by,
                                   GError **error) {
    g_autoptr(GTimeZone) zone = handler_read_zone(call, error);
    Selection selection;
    if (!zone || !handler_read_selection(call, zone, &selection, error))
        return NULL;
    selection.grouped_by = grouped_by;
    return resolution_new(&selection, call->settings, error);
}

static bool read_page_plan(const Request *request, PagePlan *plan, GError **error) {
    const char *limit = request_value(request, "limit"), *cursor = request_value(request, "cursor");
    guint64 size = USUAL_LIMIT;
    if (limit && !g_ascii_string_to_unsigned(limit, 10, 1, PAGE_SIZE_LIMIT, &size, NULL))
        return error_set(error, ERROR_USAGE,
                         "limit must be a whole number from 1 to %d, not \"%s\"", PAGE_SIZE_LIMIT,
                         limit);
    *plan = (PagePlan){.size = size, .cursor = cursor && *cursor ? cursor : NULL};
    return ordering_read(request_value(request, "order"), &plan->order, error);
}

static void write_remarks(GString *out, const Outcome *outcome, bool found) {
    static const char *const older[] = {
        [OLDER_NOT_ASKED] = "null", [OLDER_NONE] = "false", [OLDER_MATCHES] = "true"};
    g_string_append(out, outcome->window_ms ? ",\"window_start\":\"" : ",\"window_start\":null");
    if (outcome->window_ms) {
        timestamp_write(out, outcome->window_ms);
        g_string_append_c(out, '"');
    }
    emit_member(out, "spelling", step_facts[outcome->step].spelling);
    emit_name(out, "close_spellings");
    g_string_append(out, found && outcome->step > STEP_TYPED ? "true" : "false");
    if (tree_length(outcome->unsearched) > 0)
        g_string_append_printf(out, ",\"unsearched_attributes\":%s",
                               tree_text(outcome->unsearched));
    emit_member(out, "reading", step_facts[outcome->step].name);
    g_string_append_printf(out, ",\"older_matches\":%s,\"read_as\":%s}", older[outcome->older],
                           tree_text(outcome->read_as));
}

static bool write_highlights(GString *out, Elastic *elastic, const Query *query, const Page *page,
                             GError **error) {
    g_autoptr(json_object) conditions = query_conditions(query);
    g_autoptr(json_object) highlights =
        highlight_find(elastic, query, conditions, page->documents, error);
    if (!highlights)
        return false;
    emit_name(out, "highlights");
    g_string_append(out, tree_text(highlights));
    return true;
}

bool handle_operations(const HandlerCall *call, GString *out, GError **error) {
    Elastic *elastic = call->slot->elastic;
    PagePlan plan = {0};
    bool highlight = false;
    g_autoptr(Resolution) resolution = read_resolution(call, NULL, error);
    if (!resolution)
        return false;
    if (!read_page_plan(call->request, &plan, error))
        return false;
    if (!handler_read_flag(call->request, "highlight", &highlight, error))
        return false;
    plan.verbatim = !highlight;
    g_auto(Page) page = {0};
    if (!resolution_fetch_page(resolution, elastic, plan, &page, error))
        return false;
    g_string_append(out, "{\"operations\":[");
    for (guint i = 0; i < page.documents->len; i++) {
        emit_comma(out);
        g_string_append(out, tree_text(page.documents->pdata[i]));
    }
    g_string_append(out, "],\"next_cursor\":");
    if (page.next_cursor)
        emit_string(out, page.next_cursor);
    else
        g_string_append(out, "null");
    if (highlight && !write_highlights(out, elastic, resolution_query(resolution), &page, error))
        return false;
    write_remarks(out, resolution_outcome(resolution), page.documents->len > 0);
    return true;
}

bool handle_totals(const HandlerCall *call, GString *out, GError **error) {
    Sums sums = {.settings = call->settings,
                 .elastic = call->slot->elastic,
                 .redis = call->slot->redis,
                 .plan = {.zone = handler_zone_name(call)}};
    if (!sums_read_grouping(request_value(call->request, "by"), &sums.plan, error))
        return false;
    g_autoptr(Resolution) resolution =
        read_resolution(call, totals_attribute_key(sums.plan), error);
    if (!resolution)
        return false;
    if (!resolution_settle(resolution, sums.elastic, error))
        return false;
    sums.plan.query = resolution_query(resolution);
    g_string_append(out, "{\"totals\":[");
    size_t empty = out->len;
    if (!sums_write_all(&sums, out, error))
        return false;
    bool found = out->len > empty;
    write_remarks(g_string_append_c(out, ']'), resolution_outcome(resolution), found);
    return true;
}
