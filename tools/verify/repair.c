// A deletion leaves nothing behind from which a sync, or a repair that follows a killed one, could
// tell it. So such a document is first *withdrawn*: it is overwritten as invisible, that is
// published, and every sync's cursor is made void. Only then is it deleted. Until then it is still
// faulty, so a later repair takes the same steps.
#include "tools/verify/repair.h"

#include "aggregator/operation/claims_codec.h"
#include "common/clock.h"
#include "feed/search/lookup.h"
#include "feed/sync/settled.h"
#include "indexer/generation/aliases.h"
#include "indexer/generation/replicas.h"
#include "tools/replay/change_publisher.h"
#include "tools/replay/differences.h"
#include "tools/replay/retry.h"

enum { MOST_PER_REQUEST = 500, MOST_BYTES = 1 << 20, MOST_ROUNDS = 5 };

typedef struct {
    Comparison *comparison;
    GStrv ids;
    State *wanted;     // NULL to delete the document
    Revision revision; // of the document at home
    bool only_adds;    // so a newer version can be merged with it
    bool withdrawing;  // that is its next write
} Job;

struct Repair {
    const Settings *settings;
    const Generation *live;
    const Priorities *priorities;
    Elastic *elastic;
    int64_t timeout_ms;
    Log *log;
    GPtrArray *jobs;
    size_t bytes;
    int64_t repaired;
    ChangePublisher *publisher; // NULL before the first write
    char *unpublished;          // the alias that stands from then on
    char *traces[TRACE_COUNT];  // the latest such aliases, or NULL
    bool must_void;             // the cursors, before the next write
    int64_t voided_ms;          // when it last did; 0 for never
};

static void job_free(void *data) {
    Job *job = data;
    comparison_free(job->comparison);
    state_unref(job->wanted);
    g_strfreev(job->ids);
    g_free(job);
}

Repair *repair_new(const Settings *settings, const Generation *live, const Priorities *priorities,
                   Log *log) {
    Repair *repair = g_new(Repair, 1);
    *repair = (Repair){settings,
                       live,
                       priorities,
                       elastic_new(settings),
                       settings_integer(settings, SETTING_ELASTIC_TIMEOUT_MS),
                       log,
                       .jobs = g_ptr_array_new_with_free_func(job_free),
                       .unpublished = aliases_new_unpublished(live, NULL)};
    for (Trace trace = 0; trace < TRACE_COUNT; trace++)
        repair->traces[trace] = g_strdup(aliases_trace(live, trace));
    return repair;
}

void repair_free(Repair *repair) {
    g_ptr_array_unref(repair->jobs);
    g_clear_pointer(&repair->publisher, change_publisher_free);
    g_free(repair->unpublished);
    for (Trace trace = 0; trace < TRACE_COUNT; trace++)
        g_free(repair->traces[trace]);
    elastic_free(repair->elastic);
    g_free(repair);
}

static OperationKey key_of(const Job *job) {
    return (OperationKey){job->ids[0], job->ids[1]};
}

static const GenerationIndex *home_of(const Repair *repair, const Job *job) {
    return &repair->live->indices[generation_index_of(repair->live, job->ids[0])];
}

// Takes the body.
static BulkReply *send_bulk(Repair *repair, GString *body, size_t count) {
    HttpRequest request = bulk_request(BULK_WRITE, body, repair->timeout_ms);
    request.patience_ms = 0; // it has no other index to get on with
    HttpReply reply = http_call(elastic_http(repair->elastic), &request);
    g_bytes_unref(request.body);
    return bulk_reply_new(BULK_WRITE, &reply, count);
}

static bool check_item(const BulkItem *item, const char *id, GError **error) {
    if (item->outcome == ITEM_WRITTEN || item->outcome == ITEM_CONFLICT)
        return true;
    return error_set(error, ERROR_UNAVAILABLE,
                     "cannot mend %s: %s; check the cluster, and run it again when no switch of "
                     "generations is under way",
                     id, item->cause);
}

// A copy that has changed was the document at home, under another routing.
static bool delete_strays(Repair *repair, const Comparison *comparison, GError **error) {
    for (guint i = 0; i < comparison->copies->len; i++) {
        const Copy *copy = &g_array_index(comparison->copies, Copy, i);
        if (copy->at_home)
            continue;
        GString *body = g_string_new(NULL);
        bulk_add_delete(body,
                        (Address){repair->live->indices[copy->index].write_alias, comparison->id,
                                  copy->routing},
                        copy->revision);
        g_autoptr(BulkReply) reply = send_bulk(repair, body, 1);
        BulkItem item = bulk_reply_item(reply, 0, comparison->id);
        if (!check_item(&item, comparison->id, error))
            return false;
    }
    repair->repaired++;
    return true;
}

// It keeps its claims, for a daemon that writes it meanwhile.
static void write_withdrawn(GString *out, const Job *job) {
    const State *state = job->wanted ? job->wanted : comparison_home(job->comparison)->state;
    change_publisher_write_absence(out, key_of(job));
    if (state) {
        g_autoptr(GString) claims = g_string_new(NULL);
        claims_encode(claims, state);
        emit_member(out, "claims", claims->str);
    }
    g_string_append_c(out, '}');
}

static void add_to_request(const Repair *repair, GString *body, const Job *job) {
    Address address = {home_of(repair, job)->write_alias, job->comparison->id, job->ids[0]};
    if (!job->wanted && !job->withdrawing) {
        bulk_add_delete(body, address, job->revision);
        return;
    }
    bulk_add_write(body, address, job->revision);
    if (job->withdrawing)
        write_withdrawn(body, job);
    else
        document_write_declared(body, key_of(job), job->wanted, repair->priorities,
                                document_stored_form(repair->live->format),
                                repair->live->attributes);
    g_string_append_c(body, '\n');
}

// `state` is NULL for a document that is withdrawn.
static void publish(Repair *repair, const Job *job, const State *state, Revision revision) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (state)
        g_string_truncate(
            text, document_write(text, key_of(job), state, repair->priorities, DOCUMENT_PLAIN));
    else
        change_publisher_write_absence(text, key_of(job));
    change_publisher_send(repair->publisher, job->comparison->id, revision,
                          (Bytes){text->str, text->len});
}

// What becomes of a job after its write.
typedef enum { JOB_AGAIN, JOB_ENDED, JOB_FAILED } JobOutcome;

static JobOutcome take_conflict(Repair *repair, Job *job, GError **error) {
    Lookup found = {0};
    g_autoptr(GError) cause = NULL;
    bool read = lookup_operation(repair->elastic, repair->live, key_of(job), &found, &cause);
    g_autoptr(State) stored = found.state;
    if (error_is(cause, ERROR_UNAVAILABLE)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return JOB_FAILED;
    }
    job->revision = found.revision;
    if (read && job->only_adds && !state_absorb(&job->wanted, stored))
        return JOB_AGAIN;
    // It may be our own write, which was applied although its reply was lost.
    if (stored && !job->withdrawing)
        publish(repair, job, stored, found.revision);
    return JOB_ENDED;
}

static JobOutcome take_item(Repair *repair, Job *job, const BulkItem *item, GError **error) {
    if (!check_item(item, job->comparison->id, error))
        return JOB_FAILED;
    if (item->outcome == ITEM_CONFLICT)
        return take_conflict(repair, job, error);
    if (job->withdrawing) {
        publish(repair, job, NULL, item->revision);
        job->revision = item->revision;
        job->withdrawing = false;
        repair->must_void = true;
        return JOB_AGAIN;
    }
    if (job->wanted)
        publish(repair, job, job->wanted, item->revision);
    return delete_strays(repair, job->comparison, error) ? JOB_ENDED : JOB_FAILED;
}

static bool raise_alias(Repair *repair, const char *alias, GError **error) {
    g_autofree char *body = aliases_raise(repair->live, alias);
    return aliases_apply(repair->elastic, body, error);
}

static bool leave_trace(Repair *repair, Trace trace, GError **error) {
    char **latest = &repair->traces[trace];
    g_autofree char *alias =
        aliases_new_trace(repair->live, trace, *latest, g_get_real_time() / 1000);
    if (!raise_alias(repair, alias, error))
        return false;
    if (*latest) // only the latest counts
        aliases_withdraw(repair->elastic, repair->live, *latest, NULL);
    g_free(*latest);
    *latest = g_steal_pointer(&alias);
    return true;
}

static bool void_cursors(Repair *repair, GError **error) {
    if (!leave_trace(repair, TRACE_DELETED, error))
        return false;
    repair->must_void = false;
    repair->voided_ms = clock_now_ms();
    return true;
}

static bool prepare_to_write(Repair *repair, GError **error) {
    if (!repair->publisher) {
        g_autoptr(ChangePublisher) publisher =
            change_publisher_new(repair->settings, repair->live, error);
        if (!publisher)
            return false;
        if (!raise_alias(repair, repair->unpublished, error))
            return false;
        if (!leave_trace(repair, TRACE_REPAIRED, error))
            return false;
        repair->publisher = g_steal_pointer(&publisher);
    }
    if (!change_publisher_flush(repair->publisher, error))
        return false;
    if (!repair->must_void)
        return true;
    return void_cursors(repair, error);
}

static bool try_jobs(Repair *repair, GError **error) {
    if (!prepare_to_write(repair, error))
        return false;
    GPtrArray *jobs = repair->jobs;
    g_assert(jobs->len <= MOST_PER_REQUEST);
    GString *body = g_string_new(NULL);
    for (guint i = 0; i < jobs->len; i++)
        add_to_request(repair, body, jobs->pdata[i]);
    g_autoptr(BulkReply) reply = send_bulk(repair, body, jobs->len);
    for (guint i = jobs->len; i-- > 0;) {
        Job *job = jobs->pdata[i];
        BulkItem item = bulk_reply_item(reply, i, job->comparison->id);
        JobOutcome outcome = take_item(repair, job, &item, error);
        if (outcome == JOB_FAILED)
            return false;
        if (outcome == JOB_ENDED)
            g_ptr_array_remove_index(jobs, i);
    }
    return true;
}

static bool flush(Repair *repair, GError **error) {
    // The writes are conditional, so one that was applied unseen comes back as a conflict.
    Retry retry = {.log = repair->log};
    for (int round = 0; round < MOST_ROUNDS && repair->jobs->len > 0;) {
        GError *cause = NULL;
        if (try_jobs(repair, &cause))
            round++;
        else if (!retry_after(&retry, &cause, error))
            return false;
    }
    g_ptr_array_set_size(repair->jobs, 0);
    repair->bytes = 0;
    return true;
}

bool repair_add(Repair *repair, Comparison *comparison, bool whole, GError **error) {
    const Copy *home = comparison_home(comparison);
    Job *job = g_new(Job, 1);
    *job = (Job){comparison, lookup_split_id(comparison->id),
                 .revision = home ? home->revision : (Revision){0}};
    bool possible = job->ids && home_of(repair, job)->uuid;
    if (possible)
        possible = comparison_repaired_state(comparison, whole, &job->wanted);
    if (!possible) {
        job_free(job);
        return true;
    }
    if (!job->wanted && !home) {
        Retry retry = {.log = repair->log};
        GError *cause = NULL;
        bool deleted = delete_strays(repair, comparison, &cause);
        while (!deleted && retry_after(&retry, &cause, error))
            deleted = delete_strays(repair, comparison, &cause);
        job_free(job);
        return deleted;
    }
    job->only_adds = job->wanted && (!home || state_includes_claims(job->wanted, home->state));
    // A sync names no removal for a fragment, or for a document's first version. So it would miss
    // that too if a forged payment turns out a fragment, or a deleted one comes back hidden.
    bool truthful = job->only_adds && home && home->condition == COPY_SOUND;
    job->withdrawing =
        home && (!job->wanted || (!truthful && state_was_always_fragment(job->wanted)));
    repair->must_void |= !home && !repair->voided_ms;
    g_ptr_array_add(repair->jobs, job);
    repair->bytes += state_size(job->wanted);
    if (repair->jobs->len < MOST_PER_REQUEST && repair->bytes < MOST_BYTES)
        return true;
    return flush(repair, error);
}

static bool finish_publishing(Repair *repair, GError **error) {
    if (repair->publisher) {
        if (!change_publisher_flush(repair->publisher, error))
            return false;
        if (!aliases_withdraw(repair->elastic, repair->live, repair->unpublished, error))
            return false;
    }
    g_auto(GStrv) left_by_others = aliases_unpublished(repair->live);
    if (!*left_by_others)
        return true;
    return differences_publish(repair->settings, repair->log, error);
}

// So that no sync which follows the command goes by a cursor that is void.
static void await_servers(const Repair *repair) {
    int64_t wait_ms = repair->voided_ms + SETTLED_TRUSTED_MS - clock_now_ms();
    if (repair->voided_ms && wait_ms > 0)
        g_usleep((gulong)wait_ms * 1000);
}

bool repair_finish(Repair *repair, int64_t *repaired, GError **error) {
    bool flushed = flush(repair, error);
    *repaired = repair->repaired;
    if (!flushed)
        return false;
    Retry retry = {.log = repair->log};
    for (GError *cause = NULL; !replicas_await(repair->elastic, repair->live, NULL, &cause);)
        if (!retry_after(&retry, &cause, error))
            return false;
    return true;
}

bool repair_publish(Repair *repair, GError **error) {
    if (!finish_publishing(repair, error))
        return false;
    await_servers(repair);
    return true;
}
