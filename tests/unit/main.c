#include "tests/unit/check.h"

#include <CUnit/Basic.h>

int main(void) {
    g_autofree char *seed = g_strdup_printf("%u", g_random_int());
    g_setenv("TEST_SEED", seed, FALSE);
    printf("TEST_SEED=%s\n", g_getenv("TEST_SEED"));
    fflush(stdout);

    CU_SuiteInfo suites[] = {
        {.pName = "values", .pTests = value_tests},
        {.pName = "events", .pTests = event_tests},
        {.pName = "source formats", .pTests = source_format_tests},
        {.pName = "JSON", .pTests = json_format_tests},
        {.pName = "mappings", .pTests = mapping_tests},
        {.pName = "decoder", .pTests = decoder_tests},
        {.pName = "exclusions", .pTests = exclusions_tests},
        {.pName = "consolidation", .pTests = consolidation_tests},
        {.pName = "properties", .pTests = property_tests},
        {.pName = "drift", .pTests = drift_tests},
        {.pName = "stored formats", .pTests = format_tests},
        {.pName = "offset tracker", .pTests = offset_tracker_tests},
        {.pName = "bulk replies", .pTests = bulk_tests},
        {.pName = "verbatim documents", .pTests = verbatim_tests},
        {.pName = "spool", .pTests = spool_tests},
        {.pName = "batcher", .pTests = batcher_tests},
        {.pName = "nodes", .pTests = nodes_tests},
        {.pName = "repeats", .pTests = repeat_tests},
        {.pName = "throttle", .pTests = throttle_tests},
        {.pName = "partition log", .pTests = partition_log_tests},
        {.pName = "sorter", .pTests = sorter_tests},
        {.pName = "JSON builders", .pTests = json_tests},
        {.pName = "Redis", .pTests = redis_tests},
        {.pName = "pages", .pTests = page_tests},
        {.pName = "search box", .pTests = box_tests},
        CU_SUITE_INFO_NULL,
    };
    if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)
        return 2;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    CU_basic_run_tests();
    unsigned failures = CU_get_number_of_failures();
    CU_cleanup_registry();
    return failures > 0;
}
