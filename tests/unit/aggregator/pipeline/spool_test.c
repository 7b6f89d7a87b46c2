#include "aggregator/pipeline/spool.h"
#include "tests/support/sample.h"
#include "tests/unit/check.h"

enum { MOST_BYTES = 8 << 20 };

typedef struct {
    Spool *spool;
    OffsetTracker *tracker;
    State *state;
    GQueue parts;
    size_t bytes;
    int now_ms;
} Backlog;

static Backlog backlog_begin(void) {
    Backlog backlog = {
        spool_new(MOST_BYTES, 0), offset_tracker_new(0),
        .state = sample_state("{\"organization_id\":\"o\",\"operation_id\":\"p\",\"source\":"
                              "\"a\",\"occurred_at\":1772445600000,\"purpose\":\"Rent\"}")};
    spool_pace(backlog.spool, 0, false, 0);
    return backlog;
}

static void backlog_clear(Backlog *backlog) {
    spool_free(backlog->spool);
    offset_tracker_free(backlog->tracker);
    state_unref(backlog->state);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Backlog, backlog_clear)

static void add(Backlog *backlog, int operation) {
    g_autofree char *id = g_strdup_printf("%d", operation);
    Record record = {"t", .offset = offset_tracker_position(backlog->tracker)};
    spool_add(backlog->spool, offset_tracker_admit(backlog->tracker, &record),
              (OperationKey){"o", id}, backlog->state, backlog->now_ms);
}

static void keep_part(void *context, Record *part, G_GNUC_UNUSED OperationKey key, State *state) {
    Backlog *backlog = context;
    g_assert(state_equal(state, backlog->state));
    g_queue_push_tail_link(&backlog->parts, &part->held);
}

static void every_event_comes_back_and_the_last_frees_the_offset(void) {
    enum { EVENTS = 5000 };
    g_auto(Backlog) backlog = backlog_begin();
    for (int i = 0; i < EVENTS; i++)
        add(&backlog, i % 3);
    while (spool_events(backlog.spool) > 0)
        spool_take(backlog.spool, &backlog.bytes, keep_part, &backlog);
    CU_ASSERT_EQUAL(backlog.parts.length, EVENTS);
    while (backlog.parts.head) {
        CU_ASSERT(offset_tracker_safe_offset(backlog.tracker) < 3);
        offset_tracker_finish(g_queue_pop_head_link(&backlog.parts)->data);
    }
    CU_ASSERT(offset_tracker_safe_offset(backlog.tracker) == EVENTS && backlog.bytes == 0);
}

// Its events compress to nearly nothing, but would all be expanded at once.
static void one_busy_operation_fills_it_by_its_text(void) {
    g_auto(Backlog) backlog = backlog_begin();
    while (!spool_is_full(backlog.spool))
        add(&backlog, 0);
    CU_ASSERT(spool_events(backlog.spool) < MOST_BYTES / 8 / 50);
}

static void it_is_full_while_any_bin_is(void) {
    for (int first = 0; first < 2; first++) {
        g_auto(Backlog) backlog = backlog_begin();
        while (!spool_is_full(backlog.spool))
            add(&backlog, first);
        for (size_t left = spool_events(backlog.spool); left > 0; left--)
            add(&backlog, 1 - first);
        spool_take(backlog.spool, &backlog.bytes, keep_part, &backlog);
        CU_ASSERT(spool_is_full(backlog.spool));
        while (backlog.parts.head)
            offset_tracker_finish(g_queue_pop_head_link(&backlog.parts)->data);
    }
}

static void it_gathers_until_the_backlog_ends_or_for_ten_seconds(void) {
    for (int step_ms = 1000; step_ms <= 2000; step_ms += 1000) {
        g_auto(Backlog) backlog = backlog_begin();
        do {
            add(&backlog, backlog.now_ms);
            spool_pace(backlog.spool, 0, false, backlog.now_ms += step_ms);
        } while (spool_is_gathering(backlog.spool));
        CU_ASSERT_EQUAL(backlog.now_ms, step_ms == 1000 ? 10000 : 2000);
    }
}

CU_TestInfo spool_tests[] = {
    TEST(every_event_comes_back_and_the_last_frees_the_offset),
    TEST(it_gathers_until_the_backlog_ends_or_for_ten_seconds),
    TEST(one_busy_operation_fills_it_by_its_text),
    TEST(it_is_full_while_any_bin_is),
    CU_TEST_INFO_NULL,
};
