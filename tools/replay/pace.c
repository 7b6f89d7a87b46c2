#include "tools/replay/pace.h"

#include "common/clock.h"

#include <inttypes.h>

enum { REPORT_EVERY_MS = 2000, LONGEST_BURST_MS = 200, NS_PER_MS = 1000000 };

void pace_begin(Pace *pace, const char *unit) {
    pace->unit = unit;
    pace->done = 0;
    pace->begun_ms = clock_now_ms();
    pace->report_ms = pace->begun_ms + REPORT_EVERY_MS;
}

int64_t pace_wait_ms(const Pace *pace) {
    return pace->most_per_s ? MAX(pace->allowed_ns / NS_PER_MS - clock_now_ms(), 0) : 0;
}

void pace_count(Pace *pace) {
    pace->done++;
    if (pace->most_per_s)
        pace->allowed_ns = MAX(pace->allowed_ns, (clock_now_ms() - LONGEST_BURST_MS) * NS_PER_MS) +
                           1000L * NS_PER_MS / pace->most_per_s;
}

int64_t pace_page_size(const Pace *pace, const Settings *settings) {
    int64_t usual = settings_integer(settings, SETTING_RUN_BULK_DOCUMENTS);
    return pace->most_per_s ? MIN(usual, pace->most_per_s * 60) : usual;
}

bool pace_is_due(const Pace *pace) {
    return clock_now_ms() >= pace->report_ms;
}

void pace_report(Pace *pace, int64_t left) {
    int64_t now_ms = clock_now_ms();
    int64_t per_s = MAX(pace->done * 1000 / MAX(now_ms - pace->begun_ms, 1), 1);
    int64_t left_s = MAX(left, 0) / per_s;
    log_write(pace->log, LOG_INFO, "progress",
              "%" PRId64 " of %" PRId64 " %s, %" PRId64 " a second, %" PRId64 ":%02d:%02d left",
              pace->done, pace->done + MAX(left, 0), pace->unit, per_s, left_s / 3600,
              (int)(left_s / 60 % 60), (int)(left_s % 60));
    pace->report_ms = now_ms + REPORT_EVERY_MS;
}
