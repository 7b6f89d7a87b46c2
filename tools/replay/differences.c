// Each alias names a *baseline*: a generation whose documents consumers may still hold. A live
// document is published unless every baseline has the same, so all are if a baseline does not
// exist. What is published is true whatever the daemons do meanwhile: it has the revision that was
// read, or for an operation that is gone, one that comes before every write of this era.
//
// The documents meet in a sorter. A line is the id, a tab, and then "b NUMBER DIGEST" for a
// baseline's document, or "l TERM SEQUENCE JSON" for the live one.
#include "tools/replay/differences.h"

#include "feed/search/lookup.h"
#include "indexer/documents/fetch.h"
#include "indexer/documents/scroll.h"
#include "indexer/generation/aliases.h"
#include "tools/replay/change_publisher.h"
#include "tools/replay/progress.h"
#include "tools/replay/retry.h"
#include "tools/replay/sorter.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const Settings *settings;
    Log *log;
    Elastic *elastic;
    const Generation *live;
    Sorter *sorter;
    GString *line;
    ChangePublisher *publisher;
    Progress progress;
    int64_t documents; // that are to be read
    int64_t published;

    // What is being read.
    const Generation *generation;
    unsigned index;
    guint baseline;

    // The operation that is being compared.
    char *id;
    GPtrArray *digests; // by baseline; NULL where that lacks it
    bool is_live;
} Work;

static void work_clear(Work *work) {
    g_clear_pointer(&work->publisher, change_publisher_free);
    sorter_free(work->sorter);
    g_string_free(work->line, TRUE);
    g_ptr_array_unref(work->digests);
    g_free(work->id);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

static bool note(Elastic *elastic, const Generation *next, const char *baseline, GError **error) {
    g_autofree char *alias = aliases_new_unpublished(next, baseline);
    g_autofree char *body = aliases_raise(next, alias);
    return aliases_apply(elastic, body, error);
}

// The live generation may have changed since it was read: a repair may have begun, and died.
bool differences_note_switch(Elastic *elastic, const Generation *live, const Generation *next,
                             bool alike, GError **error) {
    g_autoptr(GPtrArray) all = catalog_list(elastic, next->prefix, error);
    if (!all)
        return false;
    const Generation *now = live ? catalog_named(all, live->name) : NULL;
    const Generation *loaded = catalog_named(all, next->name);
    if (!loaded)
        return catalog_fail_unknown(next->name, error);
    if (!now)
        return note(elastic, loaded, NULL, error);
    g_auto(GStrv) inherited = aliases_unpublished(now);
    for (char **baseline = inherited; *baseline; baseline++)
        if (!note(elastic, loaded, *baseline, error))
            return false;
    if (alike && !*inherited)
        return true;
    return note(elastic, loaded, now->name, error);
}

static char *digest_of(const char *json) {
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, json, -1);
}

static bool add_document(void *context, const Hit *hit, GError **error) {
    Work *work = context;
    progress_count(&work->progress);
    if (progress_is_due(&work->progress))
        progress_report(&work->progress, MAX(work->documents - work->progress.done, 0));
    g_auto(GStrv) ids = lookup_split_id(hit->id);
    if (!ids || !hit->source || g_strcmp0(hit->routing, ids[0]) != 0 ||
        generation_index_of(work->generation, ids[0]) != work->index)
        return true; // opfeed did not write it, and no feed shows it
    fetch_strip(hit->source);
    const char *json = tree_text(hit->source);
    if (work->generation == work->live) {
        g_string_printf(work->line, "%s\tl %" PRId64 " %" PRId64 " %s", hit->id, hit->revision.term,
                        hit->revision.sequence, json);
    } else {
        g_autofree char *digest = digest_of(json);
        g_string_printf(work->line, "%s\tb %u %s", hit->id, work->baseline, digest);
    }
    return sorter_add(work->sorter, work->line->str, error);
}

// What a broken reading has added is true, and does no harm.
static bool read_index(Work *work, GError **error) {
    ScrollPlan plan = {work->generation->indices[work->index].name, NULL,
                       progress_page_size(&work->progress, work->settings)};
    Retry retry = {.log = work->log};
    for (GError *cause = NULL; !scroll_index(work->elastic, plan, add_document, work, &cause);)
        if (!retry_after(&retry, &cause, error))
            return false;
    return true;
}

static void begin_reading(Work *work, const Generation *generation) {
    work->generation = generation;
    work->documents = catalog_count(work->elastic, generation, 0, NULL);
    progress_begin(&work->progress, "documents");
}

// A broken index may be the very reason for the switch, so it must not stop this for good.
static void read_baseline(Work *work, const Generation *baseline) {
    begin_reading(work, baseline);
    for (work->index = 0; work->index < baseline->count; work->index++) {
        g_autoptr(GError) cause = NULL;
        if (baseline->indices[work->index].uuid && !read_index(work, &cause))
            log_write(work->log, LOG_WARN, "changes_incomplete",
                      "%s; operations that only %s has are not published as gone", cause->message,
                      baseline->indices[work->index].name);
    }
}

static bool read_live(Work *work, GError **error) {
    begin_reading(work, work->live);
    for (work->index = 0; work->index < work->live->count; work->index++)
        if (!read_index(work, error))
            return false;
    return true;
}

static int64_t take_number(char **rest) {
    return g_ascii_strtoll(strsep(rest, " "), NULL, 10);
}

static void publish(Work *work, Revision revision, Bytes members) {
    change_publisher_send(work->publisher, work->id, revision, members);
    work->published++;
}

static void compare_live(Work *work, char *rest) {
    Revision revision = {.term = take_number(&rest)};
    revision.sequence = take_number(&rest);
    g_autofree char *digest = digest_of(rest);
    bool differs = false;
    for (guint i = 0; i < work->digests->len; i++)
        differs |= g_strcmp0(work->digests->pdata[i], digest) != 0;
    if (differs)
        publish(work, revision, (Bytes){rest, strlen(rest) - strlen("}")});
    work->is_live = true;
}

static void end_operation(Work *work) {
    if (work->id && !work->is_live) {
        g_auto(GStrv) ids = lookup_split_id(work->id);
        change_publisher_write_absence(g_string_truncate(work->line, 0),
                                       (OperationKey){ids[0], ids[1]});
        publish(work, (Revision){0}, (Bytes){work->line->str, work->line->len});
    }
    g_clear_pointer(&work->id, g_free);
    for (guint i = 0; i < work->digests->len; i++)
        g_clear_pointer(&work->digests->pdata[i], g_free);
    work->is_live = false;
}

static bool compare_line(void *context, char *line, G_GNUC_UNUSED GError **error) {
    Work *work = context;
    const char *id = strsep(&line, "\t");
    if (g_strcmp0(work->id, id) != 0) {
        end_operation(work);
        work->id = g_strdup(id);
    }
    if (*strsep(&line, " ") == 'l') {
        compare_live(work, line);
        return true;
    }
    void **digest = &work->digests->pdata[take_number(&line)];
    g_free(*digest);
    *digest = g_strdup(line);
    return true;
}

static bool compare(Work *work, const GPtrArray *generations, GStrv baselines, GError **error) {
    work->publisher = change_publisher_new(work->settings, work->live, error);
    if (!work->publisher)
        return false;
    for (; *baselines; baselines++) {
        const Generation *baseline = catalog_named(generations, *baselines);
        if (baseline == work->live)
            continue;
        work->baseline = work->digests->len;
        g_ptr_array_add(work->digests, NULL);
        if (baseline)
            read_baseline(work, baseline);
    }
    if (!read_live(work, error))
        return false;
    if (!sorter_walk(work->sorter, compare_line, work, error))
        return false;
    end_operation(work);
    if (!change_publisher_flush(work->publisher, error))
        return false;
    log_write(work->log, LOG_INFO, "changes_published", "%" PRId64 " operations of %s differed",
              work->published, work->live->name);
    return true;
}

static bool publish_noted(const Settings *settings, Log *log, GError **error) {
    g_autoptr(Elastic) elastic = elastic_new(settings);
    g_autoptr(GPtrArray) all =
        catalog_list(elastic, settings_text(settings, SETTING_PREFIX), error);
    if (!all)
        return false;
    const Generation *live = catalog_live(all);
    if (!live)
        return true;
    g_auto(GStrv) baselines = aliases_unpublished(live);
    g_auto(Work) work = {
        settings,
        log,
        elastic,
        live,
        .sorter = sorter_new((size_t)settings_integer(settings, SETTING_RUN_PENDING_MIB) << 20),
        .line = g_string_new(NULL),
        .progress.log = log,
        .digests = g_ptr_array_new_with_free_func(g_free)};
    bool needed = *baselines && change_publisher_topic(settings, live);
    if (needed && !compare(&work, all, baselines, error))
        return false;
    for (char **baseline = baselines; *baseline; baseline++) {
        g_autofree char *alias = aliases_new_unpublished(live, *baseline);
        if (!aliases_withdraw(elastic, live, alias, error))
            return false;
    }
    return true;
}

bool differences_publish(const Settings *settings, Log *log, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (publish_noted(settings, log, &cause))
        return true;
    return error_set(error, cause->code,
                     "the feed is changed, but the changes topic does not say so yet: %s; finish "
                     "with `opfeed generations switch` and the live generation's name",
                     cause->message);
}
