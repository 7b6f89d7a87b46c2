// The values of the metrics in metrics.def, and their text for Prometheus. Any thread may call it.
#pragma once

#include <glib.h>

typedef enum {
#define METRIC(id, ...) METRIC_##id,
#include "common/metrics.def"
    METRIC_COUNT
} MetricId;

typedef struct Metrics Metrics;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);

// The values of a metric's labels, in the table's order. It is NULL for a metric that has none.
#define LABELS(...) ((const char *const[]){__VA_ARGS__})

// These do nothing with NULL metrics. A series exists from its first use; to a histogram, `add`
// adds an observation.
void metrics_add(Metrics *metrics, MetricId id, const char *const *labels, double amount);
void metrics_set(Metrics *metrics, MetricId id, const char *const *labels, double value);
void metrics_forget(Metrics *metrics, MetricId id);

// 0 for a series that does not exist.
double metrics_get(Metrics *metrics, MetricId id, const char *const *labels);

// No scrape sees a part of what is done until the locker is freed.
GRecMutexLocker *metrics_hold(Metrics *metrics);

void metrics_write(GString *out, Metrics *metrics);

// The table, as Markdown.
void metrics_describe(GString *out);
