// What the unit tests share.
#pragma once

#include "common/json.h"

#include <CUnit/CUnit.h>

// A failure prints the message, which should name the case.
#define CHECK(condition, ...) check_at((condition), __FILE__, __LINE__, __VA_ARGS__)
bool check_at(bool holds, const char *file, int line, const char *format, ...) G_GNUC_PRINTF(4, 5);

#define CHECK_TEXT(actual, expected) check_text_at((actual), (expected), __FILE__, __LINE__)
bool check_text_at(const char *actual, const char *expected, const char *file, int line);

// Seeded with TEST_SEED, which the runner prints and a later run can set.
GRand *check_random(void);

// A copy in which each ' is a ".
char *check_quotes(const char *text);

// A file of the checkout, by its path there.
char *check_file(const char *path);
json_object *check_json_file(const char *path);

#define TEST(function)                                                                             \
    { #function, function }

extern CU_TestInfo value_tests[], event_tests[], source_format_tests[], json_format_tests[],
    mapping_tests[], decoder_tests[], consolidation_tests[], property_tests[], drift_tests[],
    format_tests[], offset_tracker_tests[], bulk_tests[], verbatim_tests[], spool_tests[],
    nodes_tests[], repeat_tests[], batcher_tests[], throttle_tests[], partition_log_tests[],
    sorter_tests[], json_tests[], page_tests[], box_tests[], redis_tests[], exclusions_tests[];
