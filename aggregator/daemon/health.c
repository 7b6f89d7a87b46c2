#include "aggregator/daemon/health.h"

#include "common/clock.h"

void health_count(Metrics *metrics, const PipelineCounters *now, PipelineCounters *reported) {
    if (!metrics)
        return;
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = metrics_hold(metrics);
#define ADD(id, labels, member)                                                                    \
    metrics_add(metrics, id, labels, (double)(now->member - reported->member))
    ADD(METRIC_RECORDS_READ, NULL, records);
    ADD(METRIC_RECORDS, LABELS("written"), written);
    ADD(METRIC_RECORDS, LABELS("refused"), refused);
    ADD(METRIC_RECORDS, LABELS("empty"), empty);
    ADD(METRIC_RECORDS, LABELS("excluded"), excluded);
    ADD(METRIC_RECORDS_KNOWN, NULL, known);
    ADD(METRIC_WRITES, NULL, writes);
    ADD(METRIC_CONFLICTS, NULL, conflicts);
    ADD(METRIC_READS, NULL, reads);
    ADD(METRIC_RETRIES, NULL, retries);
    ADD(METRIC_STUCK, NULL, stuck);
    ADD(METRIC_HELD_BACK, NULL, held_back);
#undef ADD
    *reported = *now;
    metrics_set(metrics, METRIC_RECORDS_PENDING, NULL, (double)pipeline_unfinished(now));
    metrics_set(metrics, METRIC_COLLAPSE, NULL,
                metrics_get(metrics, METRIC_RECORDS, LABELS("written")) /
                    MAX(metrics_get(metrics, METRIC_WRITES, NULL), 1));
}

void health_abandon(Metrics *metrics) {
    if (!metrics)
        return;
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = metrics_hold(metrics);
    metrics_add(metrics, METRIC_RECORDS, LABELS("abandoned"),
                metrics_get(metrics, METRIC_RECORDS_PENDING, NULL));
    metrics_set(metrics, METRIC_RECORDS_PENDING, NULL, 0);
    metrics_set(metrics, METRIC_SPOOLED, NULL, 0);
    metrics_set(metrics, METRIC_PARTITIONS, NULL, 0);
    metrics_forget(metrics, METRIC_OLDEST);
}

const char *health_check(Metrics *metrics, const Settings *settings, const Consumer *consumer,
                         int64_t patience_ms) {
    Progress progress = consumer_progress(consumer);
    int64_t age_ms = progress.oldest_ms > 0 ? g_get_real_time() / 1000 - progress.oldest_ms : 0;
    metrics_set(metrics, METRIC_OLDEST, NULL, (double)MAX(age_ms, 0) / 1000);
    metrics_set(metrics, METRIC_PARTITIONS, NULL, progress.partitions);

    int64_t lately_ms = clock_now_ms() - 1000 * settings_integer(settings, SETTING_METRICS_STALL_S);
    if (progress.answered_ms < lately_ms)
        return "Kafka does not answer";
    if (progress.stopped)
        return "a partition is stopped; see `opfeed gaps list`";
    return progress.moved_ms < lately_ms - patience_ms
               ? "a partition's offset does not move; see the log"
               : NULL;
}
