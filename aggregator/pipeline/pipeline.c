// An operation is in one place at a time, and new records are merged into it wherever it is:
//
//   take -> spool, if it is late      .-> known: confirm the seal
//      \     |                       /
//       `-> queue -> look in Redis -+-> conditional write -+-> acknowledged: announce, tell Redis
//            ^  \                                          |
//            |   `-> read, merge --.                       +-> conflict: read first next time
//            `---------------------+-----------------------+-> failed: back off, try again
//
// Nothing here needs to know whether a failed write was applied. If it was, the next one conflicts,
// and the read that follows merges the operation with itself.
#include "aggregator/pipeline/pipeline.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/pipeline/batcher.h"
#include "aggregator/pipeline/dead_letter.h"
#include "aggregator/pipeline/offset_tracker.h"
#include "aggregator/pipeline/spool.h"
#include "aggregator/pipeline/throttle.h"
#include "indexer/documents/bucket.h"
#include "indexer/documents/change.h"
#include "indexer/generation/aliases.h"

enum {
    MOST_REJECTED_IN_A_ROW = 10,
    LONGEST_TICK_MS = 100,
    CONFIRM_AFTER_MS = 1000,
};

struct Pipeline {
    PipelinePlan plan;
    int64_t linger_ms;
    size_t pending_limit;
    const Exclusions *horizon; // or NULL

    Intake *intake;
    GHashTable *operations; // document id -> Pending
    size_t pending_bytes;
    Batcher *batcher;
    Cache *cache;
    Outbox *dead_letters;
    Outbox *changes;
    ChangeOrigin origin;
    GQueue requests; // in flight

    Seal seal;
    GQueue known; // Pending, which are in no other place, and wait for the seal to be confirmed
    size_t known_bytes;
    int64_t confirm_ms;

    Spool *spool;
    int64_t unspooled_ms;
    bool must_rewind;

    Throttle throttle;
    GHashTable *rejected; // each Pending that the engine has rejected since it last wrote any
    PipelineCounters counters;
};

// A document as it was sent. Its operation's state moves on meanwhile.
typedef struct {
    size_t start, size; // in the body, up to its claims
    State *state;
} Sent;

// A request that awaits its reply.
typedef struct {
    GList link;
    Pipeline *pipeline;
    Batch batch;
    int64_t sent_ms;
    GBytes *body;
    Seal seal;
    Sent documents[];
} Request;

static PendingRefuse refuse_record;
static IntakeTake take_event;

static size_t setting(const Pipeline *pipeline, SettingId id) {
    return (size_t)settings_integer(pipeline->plan.settings, id);
}

static Seal find_seal(const Pipeline *pipeline, const Generation *generation) {
    return seal_of(generation, pipeline->plan.changes.send ? pipeline->origin.topic : NULL);
}

Pipeline *pipeline_new(const PipelinePlan *plan) {
    Pipeline *pipeline = g_new0(Pipeline, 1);
    pipeline->plan = *plan;
    decoder_set_feed_format(plan->decoder, plan->generation->format, plan->generation->raised_ms);
    pipeline->linger_ms = (int64_t)setting(pipeline, SETTING_RUN_LINGER_MS);
    pipeline->pending_limit = setting(pipeline, SETTING_RUN_PENDING_MIB) << 20;
    pipeline->throttle = throttle_begin(plan->settings);
    pipeline->intake =
        intake_new((IntakePlan){plan->decoder, plan->log, plan->metrics, &pipeline->counters,
                                &pipeline->pending_bytes, pipeline, take_event, refuse_record});
    pipeline->operations =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)pending_free);
    pipeline->batcher =
        batcher_new(plan->generation->count,
                    (unsigned)settings_integer(plan->settings, SETTING_RUN_REQUESTS), plan->random);
    pipeline->cache =
        cache_new(plan->cache, plan->generation, plan->decoder, plan->log, plan->metrics);
    pipeline->dead_letters =
        outbox_new(plan->letters, settings_text(plan->settings, SETTING_KAFKA_DEAD_TOPIC),
                   "dead_letter_retry", plan->random, plan->log);
    pipeline->origin = (ChangeOrigin){settings_text(plan->settings, SETTING_KAFKA_CHANGES_TOPIC),
                                      plan->generation->name, .era = aliases_era(plan->generation)};
    pipeline->changes =
        outbox_new(plan->changes, pipeline->origin.topic, "change_retry", plan->random, plan->log);
    pipeline->seal = find_seal(pipeline, plan->generation);
    pipeline->spool = spool_new(plan->spool_bytes, g_rand_int(plan->random));
    pipeline->rejected = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < plan->generation->count; i++)
        metrics_add(plan->metrics, METRIC_INDEX_ERRORS, LABELS(plan->generation->indices[i].name),
                    0);
    return pipeline;
}

static void request_free(Request *request) {
    g_queue_unlink(&request->pipeline->requests, &request->link);
    for (guint i = 0; i < request->batch.operations->len; i++)
        state_unref(request->documents[i].state);
    g_ptr_array_unref(request->batch.operations);
    g_bytes_unref(request->body);
    g_free(request);
}

void pipeline_free(Pipeline *pipeline) {
    while (!g_queue_is_empty(&pipeline->requests))
        request_free(g_queue_peek_head(&pipeline->requests));
    while (pipeline->known.head)
        pending_free(g_queue_pop_head_link(&pipeline->known)->data);
    spool_free(pipeline->spool);
    g_hash_table_unref(pipeline->rejected);
    outbox_free(pipeline->changes);
    outbox_free(pipeline->dead_letters);
    cache_free(pipeline->cache);
    batcher_free(pipeline->batcher);
    g_hash_table_unref(pipeline->operations);
    intake_free(pipeline->intake);
    g_free(pipeline);
}

void pipeline_set_horizon(Pipeline *pipeline, const Exclusions *exclusions) {
    pipeline->horizon = exclusions;
}

static bool is_pruned(const Pipeline *pipeline, const Pending *pending) {
    return exclusions_is_past(pipeline->horizon, HORIZON_IN_FORCE, pending->organization_id,
                              pending->state);
}

static void refuse_record(void *context, Record *record, const Refusal *refusal) {
    Pipeline *pipeline = context;
    if (spool_has_made(record)) {
        pipeline->must_rewind = true;
        offset_tracker_abandon(record);
        return;
    }
    if (record->split && record->split->refused) {
        offset_tracker_finish(record); // the part that has the letter holds the offset
        return;
    }
    if (record->split)
        record->split->refused = true;
    pipeline->counters.refused++;
    g_autofree char *reason = refusal_kind(refusal);
    metrics_add(pipeline->plan.metrics, METRIC_DEAD_LETTERS, LABELS(reason), 1);
    outbox_add_dead_letter(pipeline->dead_letters, record, refusal);
}

// Operations fall due together, on a tick. If each had its own deadline, a mere trickle would keep
// the engine busy with one small request after another.
static void linger(Pipeline *pipeline, Pending *pending, int64_t now_ms) {
    int64_t tick_ms = CLAMP(pipeline->linger_ms / 2, 1, LONGEST_TICK_MS);
    pending->due_ms = (now_ms + pipeline->linger_ms + tick_ms - 1) / tick_ms * tick_ms;
    batcher_append(pipeline->batcher, pending);
}

static Pending *find_operation(Pipeline *pipeline, OperationKey key, int64_t now_ms) {
    g_autofree char *id = document_id(key.organization_id, key.operation_id);
    Pending *pending = g_hash_table_lookup(pipeline->operations, id);
    if (pending)
        return pending;
    unsigned index = generation_index_of(pipeline->plan.generation, key.organization_id);
    pending =
        pending_new(g_steal_pointer(&id), key.organization_id, index, &pipeline->pending_bytes);
    g_hash_table_insert(pipeline->operations, pending->id, pending);
    linger(pipeline, pending, now_ms);
    return pending;
}

static void hold(Pipeline *pipeline, Record *record, OperationKey key, State *state,
                 int64_t now_ms) {
    Pending *pending = find_operation(pipeline, key, now_ms);
    pending_add(pending, record, state);
    // Only the document can say whether the operation goes on after the horizon.
    pending->must_read |= is_pruned(pipeline, pending);
}

static size_t bytes_held(const Pipeline *pipeline) {
    return pipeline->pending_bytes + outbox_bytes(pipeline->dead_letters) +
           outbox_bytes(pipeline->changes);
}

// The rest of the memory is left to records that are not late.
static bool is_crowded(const Pipeline *pipeline) {
    return bytes_held(pipeline) >= pipeline->pending_limit / 4 * 3;
}

// The spool costs time, which only a backlog repays whose events do not meet in the short wait.
static bool should_spool(const Pipeline *pipeline, const Record *record) {
    if (!record->is_late || !pipeline->plan.spool_bytes || batcher_is_failing(pipeline->batcher))
        return false;
    return spool_events(pipeline->spool) > 0 ||
           (is_crowded(pipeline) && 2 * (uint64_t)g_hash_table_size(pipeline->operations) >
                                        pipeline_unfinished(&pipeline->counters));
}

static void take_event(void *context, Record *record, OperationKey key, State *state,
                       int64_t now_ms) {
    Pipeline *pipeline = context;
    if (should_spool(pipeline, record))
        spool_add(pipeline->spool, record, key, state, now_ms);
    else
        hold(pipeline, record, key, state, now_ms);
}

void pipeline_take(Pipeline *pipeline, Record *record, int64_t now_ms) {
    intake_take(pipeline->intake, record, now_ms);
}

void pipeline_take_state(Pipeline *pipeline, Record *record, OperationKey key, State *state,
                         int64_t now_ms) {
    hold(pipeline, record, key, state, now_ms);
}

static void take_spooled(void *context, Record *part, OperationKey key, State *state) {
    Pipeline *pipeline = context;
    hold(pipeline, part, key, state, pipeline->unspooled_ms);
}

// A pin may be a part of a large record, so pins alone can crowd it.
static bool holds_only_pins(const Pipeline *pipeline) {
    return batcher_is_idle(pipeline->batcher) && !pipeline->known.head &&
           bytes_held(pipeline) == pipeline->pending_bytes;
}

static void unspool(Pipeline *pipeline, int64_t now_ms, bool flush) {
    spool_pace(pipeline->spool, pipeline->counters.written, pipeline->requests.head != NULL,
               now_ms);
    while (spool_events(pipeline->spool) > 0 && (flush || !spool_is_gathering(pipeline->spool)) &&
           (!is_crowded(pipeline) || holds_only_pins(pipeline))) {
        pipeline->unspooled_ms = now_ms;
        spool_take(pipeline->spool, &pipeline->pending_bytes, take_spooled, pipeline);
    }
}

static Sent add_to_request(Pipeline *pipeline, GString *body, BulkKind kind, Pending *pending) {
    g_assert(!pending->in_flight);
    pending->in_flight = true;
    const GenerationIndex *index = &pipeline->plan.generation->indices[pending->index];
    Address address = {pipeline->plan.loading ? index->load_alias : index->write_alias, pending->id,
                       pending->organization_id};
    if (kind == BULK_READ) {
        bulk_add_read(body, address);
        return (Sent){0};
    }
    pending->carried = pending->records.length;
    bulk_add_write(body, address, pending->revision);
    size_t start = body->len;
    const Generation *generation = pipeline->plan.generation;
    size_t size = document_write_declared(
        body, pending_key(pending), pending->state, pipeline->plan.priorities,
        document_stored_form(generation->format), generation->attributes);
    g_string_append_c(body, '\n');
    return (Sent){start, size, state_ref(pending->state)};
}

// Later events make another Pending.
static void set_known_aside(Pipeline *pipeline, GPtrArray *operations, int64_t now_ms) {
    guint kept = 0;
    for (guint i = 0; i < operations->len; i++) {
        Pending *pending = operations->pdata[i];
        if (!pending->is_known) {
            operations->pdata[kept++] = pending;
            continue;
        }
        if (!pipeline->known.head)
            pipeline->confirm_ms = now_ms + CONFIRM_AFTER_MS;
        g_hash_table_remove(pipeline->rejected, pending);
        g_hash_table_steal(pipeline->operations, pending->id);
        g_queue_push_tail_link(&pipeline->known, &pending->link);
        pipeline->known_bytes += pending_size(pending);
    }
    g_ptr_array_set_size(operations, (int)kept);
}

static void send_batch(Pipeline *pipeline, Batch batch, int64_t now_ms) {
    Pending **operations = (Pending **)batch.operations->pdata;
    if (batch.kind == BULK_WRITE) {
        cache_consult(pipeline->cache, operations, batch.operations->len, pipeline->seal);
        set_known_aside(pipeline, batch.operations, now_ms);
    }
    if (batch.operations->len == 0) {
        batcher_cancel(pipeline->batcher, &batch);
        g_ptr_array_unref(batch.operations);
        return;
    }
    Request *request = g_malloc(sizeof(Request) + batch.operations->len * sizeof(Sent));
    *request = (Request){.link.data = request,
                         .pipeline = pipeline,
                         .batch = batch,
                         .sent_ms = now_ms,
                         .seal = pipeline->seal};
    g_queue_push_tail_link(&pipeline->requests, &request->link);

    GString *body = g_string_new(NULL);
    for (guint i = 0; i < batch.operations->len; i++)
        request->documents[i] = add_to_request(pipeline, body, batch.kind, operations[i]);
    HttpRequest http =
        bulk_request(batch.kind, body, (int64_t)setting(pipeline, SETTING_ELASTIC_TIMEOUT_MS));
    request->body = http.body;
    pipeline->plan.engine.send(pipeline->plan.engine.context, &http, request);
}

int64_t pipeline_step(Pipeline *pipeline, int64_t now_ms, bool flush) {
    intake_retry(pipeline->intake, now_ms);
    outbox_step(pipeline->dead_letters, now_ms);
    outbox_step(pipeline->changes, now_ms);
    cache_flush(pipeline->cache);
    unspool(pipeline, now_ms, flush);
    // When it is full, waiting would collapse nothing more, because nothing more is read.
    BatchLimits limits = {.now_ms = now_ms,
                          .hurry = flush || pipeline_is_full(pipeline) ||
                                   spool_events(pipeline->spool) > 0,
                          .most_requests = pipeline->throttle.requests,
                          .most_operations = pipeline->throttle.documents,
                          .most_bytes = setting(pipeline, SETTING_RUN_BULK_KIB) << 10};
    for (Batch batch; batcher_take(pipeline->batcher, limits, &batch);)
        send_batch(pipeline, batch, now_ms);
    return batcher_next_due_ms(pipeline->batcher, limits.most_requests);
}

// For trouble with one document, which no record is to blame for and which must not be written
// over.
static void park(Pipeline *pipeline, Pending *pending, const char *trouble, int64_t now_ms) {
    pipeline->counters.stuck++;
    log_write(pipeline->plan.log, LOG_ERROR, "document_stuck", "%s in %s: %s; its events wait",
              pending->id, pipeline->plan.generation->indices[pending->index].name, trouble);
    batcher_park(pipeline->batcher, pending, now_ms);
    // Its bin would hold back the offsets of all partitions.
    for (const GList *held = pending->records.head; held; held = held->next)
        pipeline->must_rewind |= spool_has_made(held->data);
}

static void park_rejected(Pipeline *pipeline, Pending *pending, const char *cause, int64_t now_ms) {
    g_hash_table_add(pipeline->rejected, pending);
    g_autofree char *trouble =
        g_strconcat(cause, " (`opfeed init` adds the fields that the mapping lacks)", NULL);
    park(pipeline, pending, trouble, now_ms);
}

// How many whole records are done with these, some of which may be parts.
static uint64_t count_done(GQueue records) {
    uint64_t count = 0;
    for (const GList *held = records.head; held; held = held->next)
        count += offset_tracker_count_done(held->data);
    return count;
}

static void finish_all(GQueue records) {
    while (records.head)
        offset_tracker_finish(g_queue_pop_head_link(&records)->data);
}

static void leave_out(Pipeline *pipeline, Pending *pending) {
    GQueue records = pending_give_up(pending);
    pipeline->counters.excluded += count_done(records);
    finish_all(records);
    g_hash_table_remove(pipeline->rejected, pending);
    g_hash_table_remove(pipeline->operations, pending->id);
}

static void adopt(Pipeline *pipeline, Pending *pending, const BulkItem *item, int64_t now_ms) {
    pipeline->counters.reads++;
    g_autoptr(State) stored = claims_of_document(item->document);
    if (item->outcome == ITEM_FOUND && !stored) {
        park(pipeline, pending, "its claims are damaged, or were written by a later opfeed",
             now_ms);
        return;
    }
    // It is written even if the document holds everything: a read can show an unacknowledged write.
    pending_adopt(pending, stored, item->revision, pipeline->plan.decoder);
    if (is_pruned(pipeline, pending))
        leave_out(pipeline, pending);
    else
        batcher_return(pipeline->batcher, pending);
}

static bool are_all_history(GQueue records) {
    for (const GList *held = records.head; held; held = held->next)
        if (!((const Record *)held->data)->is_history)
            return false;
    return true;
}

static void acknowledge(const Request *request, Pending *pending, Sent sent, Revision revision) {
    Pipeline *pipeline = request->pipeline;
    Bytes document = {(const char *)g_bytes_get_data(request->body, NULL) + sent.start, sent.size};
    Receipt *receipt =
        receipt_new(pipeline->cache, pending, (CacheEntry){sent.state, revision, request->seal});
    pipeline->counters.writes++;
    pipeline->counters.held_back += pending->held_back;
    g_hash_table_remove_all(pipeline->rejected);
    Revision replaced = pending->revision;
    GQueue carried = pending_acknowledge(pending, revision, refuse_record, pipeline);
    pipeline->counters.written += count_done(carried);
    if (pipeline->plan.changes.send) {
        ChangeOrigin *origin = &pipeline->origin;
        origin->backfill = are_all_history(carried);
        Record *change = change_new(origin, pending->id, replaced, revision, document);
        outbox_add_change(pipeline->changes, change, carried, receipt);
        return;
    }
    receipt_file(receipt);
    finish_all(carried);
}

// What a reply brought, over all its items.
typedef struct {
    GPtrArray *written;
    bool failed[BUCKET_COUNT]; // by index
    bool timed[BUCKET_COUNT];
    Feedback feedback;
} ReplySummary;

static void handle_item(const Request *request, guint place, const BulkItem *item,
                        ReplySummary *summary, int64_t now_ms) {
    Pipeline *pipeline = request->pipeline;
    Pending *pending = request->batch.operations->pdata[place];
    g_assert(pending->in_flight);
    pending->in_flight = false;
    const char *index = pipeline->plan.generation->indices[pending->index].name;
    if (request->batch.kind == BULK_WRITE && !summary->timed[pending->index])
        metrics_add(pipeline->plan.metrics, METRIC_WRITE_SECONDS, LABELS(index),
                    (double)summary->feedback.took_ms / 1000);
    summary->timed[pending->index] = true;
    switch (item->outcome) {
    case ITEM_WRITTEN:
        acknowledge(request, pending, request->documents[place], item->revision);
        g_ptr_array_add(summary->written, pending);
        return;
    case ITEM_FOUND:
    case ITEM_ABSENT:
        adopt(pipeline, pending, item, now_ms);
        return;
    case ITEM_REJECTED:
        park_rejected(pipeline, pending, item->cause, now_ms);
        return;
    case ITEM_CONFLICT:
        pipeline->counters.conflicts++;
        pending->must_read = true;
        break;
    case ITEM_TOO_LARGE:
        if (request->batch.operations->len == 1) {
            park(pipeline, pending, "even alone, it is more than the engine or its proxy takes",
                 now_ms);
            return;
        }
        summary->feedback.too_large = true;
        break;
    case ITEM_FAILED:
        pipeline->counters.retries++;
        metrics_add(pipeline->plan.metrics, METRIC_INDEX_ERRORS, LABELS(index), 1);
        if (!summary->failed[pending->index])
            log_write(pipeline->plan.log, LOG_WARN, "index_retry", "%s: %s; backing off", index,
                      item->cause);
        summary->failed[pending->index] = true;
        summary->feedback.overloaded |= item->overloaded;
        break;
    }
    batcher_return(pipeline->batcher, pending);
}

static void retire_written(Pipeline *pipeline, GPtrArray *written, int64_t now_ms) {
    for (guint i = 0; i < written->len; i++) {
        Pending *pending = written->pdata[i];
        if (g_queue_is_empty(&pending->records))
            g_hash_table_remove(pipeline->operations, pending->id);
        else
            linger(pipeline, pending, now_ms);
    }
}

void pipeline_replied(void *ticket, const HttpReply *reply, int64_t now_ms) {
    Request *request = ticket;
    Pipeline *pipeline = request->pipeline;
    const Batch *batch = &request->batch;
    guint count = batch->operations->len;
    g_autoptr(BulkReply) items = bulk_reply_new(batch->kind, reply, count);
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    ReplySummary summary = {.written = written,
                            .feedback = {.documents = count,
                                         .heavy = batch->heavy && !batch->probe,
                                         .took_ms = now_ms - request->sent_ms}};
    // Last first, so that those that return to the front of their queues keep their order.
    for (guint i = count; i-- > 0;) {
        Pending *pending = batch->operations->pdata[i];
        BulkItem item = bulk_reply_item(items, i, pending->id);
        handle_item(request, i, &item, &summary, now_ms);
    }
    pipeline->counters.splits += summary.feedback.too_large;
    summary.feedback.overloaded &= !batch->probe; // one index's full disk must not slow the others
    throttle_adjust(&pipeline->throttle, summary.feedback);
    if (batcher_conclude(pipeline->batcher, batch, summary.failed, now_ms))
        log_write(pipeline->plan.log, LOG_INFO, "index_back", "%s answers again",
                  pipeline->plan.generation->indices[batch->probed_index].name);
    retire_written(pipeline, written, now_ms);
    cache_flush(pipeline->cache);
    request_free(request);
}

bool pipeline_wants_confirming(const Pipeline *pipeline, int64_t now_ms, bool flush) {
    return pipeline->known.head && (flush || now_ms >= pipeline->confirm_ms ||
                                    pipeline->known_bytes >= pipeline->pending_limit / 4);
}

static void finish_known(Pipeline *pipeline, Pending *pending) {
    GQueue records = pending_give_up(pending);
    uint64_t count = count_done(records);
    pipeline->counters.written += count;
    pipeline->counters.known += count;
    pipeline->counters.held_back += pending->held_back;
    finish_all(records);
}

// Without the claims that Redis gave it.
static void hold_again(Pipeline *pipeline, Pending *pending, int64_t now_ms) {
    for (GQueue records = pending_give_up(pending); records.head;) {
        Record *record = g_queue_pop_head_link(&records)->data;
        g_autoptr(State) state = pending_read_again(record, pipeline->plan.decoder);
        hold(pipeline, record, pending_key(pending), state, now_ms);
    }
}

void pipeline_confirm(Pipeline *pipeline, const Generation *live, int64_t now_ms) {
    Seal before = pipeline->seal;
    pipeline->seal = find_seal(pipeline, live);
    while (pipeline->known.head) {
        Pending *pending = g_queue_pop_head_link(&pipeline->known)->data;
        if (pipeline->seal == before)
            finish_known(pipeline, pending);
        else
            hold_again(pipeline, pending, now_ms);
        pending_free(pending);
    }
    pipeline->known_bytes = 0;
}

size_t pipeline_spooled(const Pipeline *pipeline) {
    return spool_events(pipeline->spool);
}

bool pipeline_must_rewind(const Pipeline *pipeline) {
    return pipeline->must_rewind;
}

int64_t pipeline_longest_wait_ms(const Pipeline *pipeline, int64_t now_ms) {
    bool spooling = pipeline->unspooled_ms && now_ms - pipeline->unspooled_ms < SPOOL_FOR_MS / 4;
    return pipeline->linger_ms + (spooling ? SPOOL_FOR_MS : 0);
}

bool pipeline_is_full(const Pipeline *pipeline) {
    return intake_is_waiting(pipeline->intake) || bytes_held(pipeline) >= pipeline->pending_limit ||
           spool_is_full(pipeline->spool);
}

bool pipeline_is_empty(const Pipeline *pipeline) {
    return bytes_held(pipeline) == 0 && spool_events(pipeline->spool) == 0;
}

bool pipeline_check(const Pipeline *pipeline, GError **error) {
    if (!intake_check(pipeline->intake, error))
        return false;
    if (g_hash_table_size(pipeline->rejected) < MOST_REJECTED_IN_A_ROW)
        return true;
    return error_set(
        error, ERROR_FAILED,
        "the engine rejects valid documents, so the mapping of %s is not opfeed's; no event "
        "was dropped; `opfeed init` adds the fields that it lacks, and `opfeed replay` makes new "
        "indices",
        pipeline->plan.generation->name);
}

GHashTable *pipeline_warnings(const Pipeline *pipeline) {
    return intake_warnings(pipeline->intake);
}

const PipelineCounters *pipeline_counters(const Pipeline *pipeline) {
    return &pipeline->counters;
}
