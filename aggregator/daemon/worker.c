#include "aggregator/daemon/worker.h"

#include "aggregator/daemon/assumptions.h"
#include "aggregator/daemon/consumer.h"
#include "aggregator/daemon/engine_port.h"
#include "aggregator/daemon/health.h"
#include "aggregator/daemon/input_comparison.h"
#include "aggregator/daemon/input_record.h"
#include "aggregator/daemon/lag.h"
#include "aggregator/daemon/reconfigure.h"
#include "aggregator/daemon/redis_cache.h"
#include "aggregator/pipeline/switch_follower.h"
#include "aggregator/source/priority_settings.h"
#include "common/clock.h"
#include "indexer/generation/aliases.h"
#include "indexer/generation/catalog.h"

#include <inttypes.h>

enum {
    RECORDS_PER_TURN = 500,
    LONGEST_WAIT_MS = 50,
    HEALTH_EVERY_MS = 100,
    CHECK_EVERY_MS = 3000,
    ALIAS_CHECK_EVERY_MS = 100, // while writes fail or a switch is under way
    CHECK_TIMEOUT_MS = 2000,    // the pipeline stands still meanwhile
    LATE_AFTER_MS = 3000,
    NO_SPOOL_FOR_MS = 10 * 60 * 1000, // after a rewind
    REPOST_EVERY_MS = 24 * 3600 * 1000,
};

struct Worker {
    const Settings *settings;
    Decoder *decoder;
    Log *log;
    Monitor *monitor;
    Notices *notices;
    int64_t *spool_from_ms;
    Elastic *elastic;
    Generation *generation;
    Priorities *priorities;
    Exclusions *exclusions;
    GRand *random;
    Gaps *gaps;
    Http *http;
    Redis *redis;
    Producer *dead_letters;
    Producer *changes; // NULL if they are off
    Pipeline *pipeline;
    Consumer *consumer;
    int64_t check_ms;
    SwitchFollower follower;
    int64_t alias_check_ms;
    uint64_t retries_seen;
    const char *outdated; // why, or NULL
    int64_t seen_live_ms;
    int64_t health_ms;
    PipelineCounters reported; // to the monitor
    guint warnings_posted;
    int64_t repost_ms;
};

static void on_delivery(G_GNUC_UNUSED void *context, void *ticket, Delivery delivery,
                        const char *cause) {
    outbox_delivered(ticket, delivery, cause, clock_now_ms());
}

static void send_message(void *producer, const Record *message, void *ticket) {
    producer_send(producer, message, ticket);
}

static TopicPort port_of(Producer *producer) {
    return (TopicPort){producer, producer ? send_message : NULL};
}

static bool find_generation(Worker *worker, const Settings *settings, GError **error) {
    worker->elastic = elastic_new(settings);
    elastic_set_timeout(worker->elastic,
                        MIN(settings_integer(settings, SETTING_ELASTIC_TIMEOUT_MS), 10000));
    worker->generation =
        catalog_find_live(worker->elastic, settings_text(settings, SETTING_PREFIX), error);
    if (!worker->generation)
        return false;
    worker->exclusions = input_record_exclusions(worker->elastic, worker->generation, error);
    if (!worker->exclusions)
        return false;
    worker->priorities =
        priority_settings_read(worker->generation->name, worker->generation->priorities, error);
    return worker->priorities != NULL;
}

static bool check_record(Worker *worker, bool *differs, GError **error) {
    const Generation *live = worker->generation;
    g_autofree char *difference =
        input_record_judge_daemon(live, worker->settings, worker->decoder);
    *differs = difference != NULL;
    if (!difference) {
        notices_withdraw_difference(worker->notices);
        return true;
    }
    notices_post_difference(worker->notices, live->topics[0], difference);
    if (!input_comparison_check_lists(worker->settings, worker->decoder, live->input, error))
        return false;
    return error_set(error, ERROR_UNAVAILABLE,
                     "no records are taken, because these settings are not those on record: %s; "
                     "restart with those, or record these with `opfeed init`",
                     difference);
}

static bool find_topics(Worker *worker, const Settings *settings, GError **error) {
    const Generation *generation = worker->generation;
    worker->gaps =
        gaps_new(settings, generation->name, (const char *const *)generation->topics, error);
    if (!worker->gaps)
        return false;
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    g_autoptr(Partitions) partitions = NULL;
    // Asking once now also finds the groups' coordinators, while there is time to wait for them.
    g_autoptr(GArray) statuses = gaps_inspect_topics(worker->gaps, (const char *const *)topics,
                                                     INSPECT_MARKS, &partitions, error);
    return statuses != NULL;
}

static bool start_producers(Worker *worker, const Settings *settings, GError **error) {
    // Small batches, so that a letter which the topic finds too large fails alone.
    const char *const for_letters[] = {"message.max.bytes", "100000000", "batch.size", "16384",
                                       NULL};
    const char *const for_changes[] = {"message.max.bytes", "100000000", "batch.size", "262144",
                                       "compression.type",  "lz4",       NULL};
    ProducerRole role = {for_letters, worker->log, on_delivery,
                         .topic = settings_text(settings, SETTING_KAFKA_DEAD_TOPIC)};
    worker->dead_letters = producer_new(settings, &role, error);
    const char *topic = settings_changes_topic(settings);
    if (!worker->dead_letters || !topic)
        return worker->dead_letters != NULL;
    g_autoptr(Partitions) partitions =
        kafka_partitions(gaps_kafka(worker->gaps), (const char *[]){topic, NULL}, error);
    role = (ProducerRole){for_changes, worker->log, on_delivery, .topic = topic};
    if (partitions)
        worker->changes = producer_new(settings, &role, error);
    return worker->changes != NULL;
}

static bool start_pipeline(Worker *worker, const Settings *settings, GError **error) {
    worker->random = g_rand_new();
    worker->http = elastic_connect(settings);
    http_log_nodes(worker->http, worker->log);
    worker->redis = redis_new(settings);
    worker->pipeline = pipeline_new(&(PipelinePlan){
        .settings = settings,
        .generation = worker->generation,
        .spool_bytes = (size_t)settings_integer(settings, SETTING_RUN_SPOOL_MIB) << 20,
        .priorities = worker->priorities,
        .decoder = worker->decoder,
        .random = worker->random,
        .log = worker->log,
        .metrics = monitor_metrics(worker->monitor),
        .engine = engine_port_of(worker->http),
        .cache = redis_cache_port(worker->redis),
        .letters = port_of(worker->dead_letters),
        .changes = port_of(worker->changes)});
    if (exclusions_count(worker->exclusions) > 0) {
        decoder_set_exclusions(worker->decoder, worker->exclusions);
        pipeline_set_horizon(worker->pipeline, worker->exclusions);
    }
    worker->consumer =
        consumer_new(settings, worker->generation->name, worker->gaps, worker->log, error);
    return worker->consumer != NULL;
}

Worker *worker_open(WorkerPlan plan, bool *differs, GError **error) {
    const Settings *settings = plan.settings;
    Log *log = plan.log;
    Monitor *monitor = plan.monitor;
    g_autoptr(Worker) worker = g_new(Worker, 1);
    *worker = (Worker){.settings = settings,
                       .decoder = plan.decoder,
                       .log = log,
                       .monitor = monitor,
                       .notices = plan.notices,
                       .spool_from_ms = plan.spool_from_ms};
    worker->follower.patience_ms = settings_integer(settings, SETTING_RUN_SWITCH_MS);
    if (!find_generation(worker, settings, error))
        return NULL;
    if (!check_record(worker, differs, error))
        return NULL;
    if (!find_topics(worker, settings, error))
        return NULL;
    if (!start_producers(worker, settings, error))
        return NULL;
    if (!reconfigure_mark_used(worker->elastic, worker->generation, error))
        return NULL;
    worker->follower.era = aliases_era(worker->generation);
    elastic_set_timeout(worker->elastic, CHECK_TIMEOUT_MS);
    gaps_set_timeout(worker->gaps, CHECK_TIMEOUT_MS);
    assumptions_check(settings, worker->generation, gaps_kafka(worker->gaps), worker->elastic, log);
    if (!start_pipeline(worker, settings, error))
        return NULL;
    lag_monitor(monitor, settings, worker->generation->name,
                (const char *const *)worker->generation->topics);
    worker->seen_live_ms = clock_now_ms();
    worker->check_ms = clock_now_ms() + CHECK_EVERY_MS / 3;
    log_write(log, LOG_INFO, "started", "writing %s, %u indices, from %s", worker->generation->name,
              worker->generation->count, settings_text(settings, SETTING_KAFKA_TOPICS));
    return g_steal_pointer(&worker);
}

static void post_warnings(Worker *worker) {
    guint count = 0;
    g_autofree const char **warnings =
        (const char **)g_hash_table_get_keys_as_array(pipeline_warnings(worker->pipeline), &count);
    if (count == 0 || (count == worker->warnings_posted && clock_now_ms() < worker->repost_ms))
        return;
    if (!notices_post_ambiguous(worker->notices, worker->generation->topics[0], warnings))
        return;
    worker->warnings_posted = count;
    worker->repost_ms = clock_now_ms() + REPOST_EVERY_MS;
}

static void report_totals(Worker *worker) {
    post_warnings(worker);
    const PipelineCounters *all = pipeline_counters(worker->pipeline);
    log_write(worker->log, LOG_INFO, "totals",
              "records=%" PRIu64 " refused=%" PRIu64 " unknown_members=%" PRIu64 " writes=%" PRIu64
              " conflicts=%" PRIu64 " reads=%" PRIu64 " splits=%" PRIu64 " retries=%" PRIu64
              " known=%" PRIu64,
              all->records, all->refused, all->unknown_members, all->writes, all->conflicts,
              all->reads, all->splits, all->retries, all->known);
    health_count(monitor_metrics(worker->monitor), all, &worker->reported);
    health_abandon(monitor_metrics(worker->monitor));
}

void worker_close(Worker *worker) {
    if (worker->consumer)
        report_totals(worker);
    g_clear_pointer(&worker->consumer, consumer_free);
    g_clear_pointer(&worker->http, http_free);
    g_clear_pointer(&worker->dead_letters, producer_free);
    g_clear_pointer(&worker->changes, producer_free);
    g_clear_pointer(&worker->pipeline, pipeline_free);
    decoder_set_exclusions(worker->decoder, NULL);
    g_clear_pointer(&worker->exclusions, exclusions_free);
    g_clear_pointer(&worker->redis, redis_free);
    g_clear_pointer(&worker->gaps, gaps_free);
    g_clear_pointer(&worker->random, g_rand_free);
    g_clear_pointer(&worker->priorities, priorities_free);
    g_clear_pointer(&worker->generation, generation_free);
    g_clear_pointer(&worker->elastic, elastic_free);
    g_free(worker);
}

// Returns whether more records may be waiting.
static bool take_records(Worker *worker) {
    int64_t now_ms = clock_now_ms();
    int64_t late_ms =
        now_ms < *worker->spool_from_ms ? 0 : g_get_real_time() / 1000 - LATE_AFTER_MS;
    for (int i = 0; i < RECORDS_PER_TURN && !pipeline_is_full(worker->pipeline); i++) {
        Record *record = consumer_next(worker->consumer);
        if (!record)
            return false;
        record->is_late = record->timestamp_ms > 0 && record->timestamp_ms < late_ms;
        pipeline_take(worker->pipeline, record, now_ms);
        if (clock_now_ms() - now_ms >= LONGEST_WAIT_MS)
            break; // a mapping that runs to its limit on every record must not cost the partitions
    }
    return true;
}

static void thaw(Worker *worker, const Generation *live) {
    g_autofree char *body = aliases_thaw(live, worker->follower.marker);
    g_autoptr(GError) error = NULL;
    if (aliases_apply(worker->elastic, body, &error))
        log_write(worker->log, LOG_WARN, "switch_undone",
                  "%s has stopped writes for too long; they go on in the live generation",
                  worker->follower.marker);
    else
        log_write(worker->log, LOG_WARN, "switch_slow",
                  "%s has stopped writes for too long, and was not undone: %s",
                  worker->follower.marker, error->message);
}

static const char *describe_change(const Generation *mine, const Generation *live) {
    if (!g_str_equal(mine->name, live->name))
        return "another generation is live";
    if (mine->exclusions != live->exclusions)
        return "something was erased, voided or pruned";
    if (!input_record_is_unchanged(mine, live))
        return "the topics or the settings on record have changed";
    return "the generation's indices or aliases have changed";
}

static void check_aliases(Worker *worker) {
    g_autoptr(Generation) live =
        catalog_find_live(worker->elastic, worker->generation->prefix, NULL);
    SwitchFollowerAction action =
        switch_follower_judge(&worker->follower, worker->generation, live, clock_now_ms());
    if (live) {
        worker->seen_live_ms = clock_now_ms();
        pipeline_confirm(worker->pipeline, live, clock_now_ms());
    }
    if (action == SWITCH_FOLLOWER_THAW)
        thaw(worker, live);
    if (live && action == SWITCH_FOLLOWER_RESTART)
        worker->outdated = describe_change(worker->generation, live);
    worker->retries_seen = pipeline_counters(worker->pipeline)->retries;
    worker->alias_check_ms =
        clock_now_ms() +
        (live && action != SWITCH_FOLLOWER_THAW ? ALIAS_CHECK_EVERY_MS : CHECK_EVERY_MS);
}

static void check_servers(Worker *worker) {
    bool due = clock_now_ms() >= worker->check_ms;
    bool switch_suspected = *worker->follower.marker ||
                            pipeline_counters(worker->pipeline)->retries != worker->retries_seen;
    if (due || (switch_suspected && clock_now_ms() >= worker->alias_check_ms))
        check_aliases(worker);
    if (!due)
        return;
    post_warnings(worker);
    const char *trouble = consumer_inspect(worker->consumer);
    if (producer_is_broken(worker->dead_letters))
        trouble = "the producer of dead letters has failed for good";
    if (worker->changes && producer_is_broken(worker->changes))
        trouble = "the producer of changes has failed for good";
    if (!worker->outdated)
        worker->outdated = trouble;
    worker->check_ms = clock_now_ms() + CHECK_EVERY_MS;
}

static void report_health(Worker *worker) {
    const Settings *settings = worker->settings;
    Metrics *metrics = monitor_metrics(worker->monitor);
    health_count(metrics, pipeline_counters(worker->pipeline), &worker->reported);
    metrics_set(metrics, METRIC_SPOOLED, NULL, (double)pipeline_spooled(worker->pipeline));
    const char *trouble = health_check(metrics, settings, worker->consumer,
                                       pipeline_longest_wait_ms(worker->pipeline, clock_now_ms()));
    if (clock_now_ms() - worker->seen_live_ms >
        1000 * settings_integer(settings, SETTING_METRICS_STALL_S))
        trouble = "the engine does not answer, or has no live generation";
    monitor_report(worker->monitor, trouble);
    worker->health_ms = clock_now_ms() + HEALTH_EVERY_MS;
}

bool worker_turn(Worker *worker, TurnMode mode, int wake_fd, GError **error) {
    redis_start_timeout(worker->redis);
    if (mode == TURN_READ)
        check_servers(worker);
    if (clock_now_ms() >= worker->alias_check_ms &&
        pipeline_wants_confirming(worker->pipeline, clock_now_ms(), mode == TURN_FLUSH))
        check_aliases(worker);
    if (pipeline_must_rewind(worker->pipeline)) {
        worker->outdated = "a spooled event is refused or stuck, so its record is read again";
        *worker->spool_from_ms = clock_now_ms() + NO_SPOOL_FOR_MS;
    }
    consumer_serve(worker->consumer);
    if (clock_now_ms() >= worker->health_ms)
        report_health(worker);
    producer_poll(worker->dead_letters);
    if (worker->changes)
        producer_poll(worker->changes);
    bool more = false;
    if (mode == TURN_READ && !worker->outdated)
        more = take_records(worker);
    int64_t due_ms = pipeline_step(worker->pipeline, clock_now_ms(), mode == TURN_FLUSH);

    bool reading = mode == TURN_READ && !pipeline_is_full(worker->pipeline);
    int fds[] = {wake_fd, consumer_fd(worker->consumer)};
    int64_t wait_ms = reading && more ? 0 : MIN(due_ms - clock_now_ms(), LONGEST_WAIT_MS);
    http_wait(worker->http, fds, reading ? 2 : 1, wait_ms);
    return pipeline_check(worker->pipeline, error);
}

const char *worker_why_outdated(const Worker *worker) {
    return worker->outdated;
}

bool worker_is_idle(const Worker *worker) {
    return pipeline_is_empty(worker->pipeline);
}

const Generation *worker_generation(const Worker *worker) {
    return worker->generation;
}

Gaps *worker_gaps(const Worker *worker) {
    return worker->gaps;
}
