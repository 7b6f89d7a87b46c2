#include "common/clock.h"

int64_t clock_now_ms(void) {
    return g_get_monotonic_time() / 1000;
}

void backoff_fail(Backoff *backoff, int64_t now_ms, GRand *random) {
    int longest_ms = MIN(BACKOFF_FIRST_MS << MIN(backoff->failures, 10), BACKOFF_LONGEST_MS);
    backoff->until_ms = now_ms + g_rand_int_range(random, longest_ms / 2, longest_ms + 1);
    backoff->failures++;
}
