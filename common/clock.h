// Monotonic time, and the pace of retries.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

int64_t clock_now_ms(void);

// All zeros is a backoff that has seen no failure.
typedef struct {
    unsigned failures;
    int64_t until_ms;
} Backoff;

enum { BACKOFF_FIRST_MS = 100, BACKOFF_LONGEST_MS = 5000 };

// Doubles the wait. It is drawn from its upper half, so that daemons do not return together.
void backoff_fail(Backoff *backoff, int64_t now_ms, GRand *random);
