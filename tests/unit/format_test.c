// What a release stored must open in every later one. tests/stored holds a sample of each version.
#include "aggregator/operation/claims_codec.h"
#include "aggregator/operation/money.h"
#include "aggregator/pipeline/cache.h"
#include "aggregator/pipeline/dead_letter.h"
#include "aggregator/source/priority_settings.h"
#include "common/kafka/offsets.h"
#include "feed/sync/sync_cursor.h"
#include "feed/totals/snapshot.h"
#include "indexer/documents/change.h"
#include "tests/support/sample.h"
#include "tests/unit/check.h"

#include <string.h>

static const char *text_of(json_object *object, const char *name) {
    return tree_string(tree_member(object, name));
}

static void check_documents(const char *path, DocumentForm form) {
    g_autoptr(json_object) documents = check_json_file(path);
    g_autoptr(Priorities) priorities = priorities_new();
    CU_ASSERT(tree_length(documents) > 0);
    for (size_t i = 0; i < tree_length(documents); i++) {
        json_object *stored = json_object_array_get_idx(documents, i);
        g_autoptr(State) state = claims_of_document(stored);
        OperationKey key = {text_of(stored, "organization_id"), text_of(stored, "operation_id")};
        g_autofree char *text = sample_document(key, state, priorities, form);
        g_autoptr(json_object) again = tree_parse(text, strlen(text));
        CHECK(json_object_equal(again, stored), "%s", text);
    }
}

static void documents_of_version_1_open_whole(void) {
    check_documents("tests/stored/v1/documents.json", DOCUMENT_OF_FORMAT_1);
}

static void documents_of_version_2_open_whole(void) {
    check_documents("tests/stored/v2/documents.json", DOCUMENT_WITH_CLAIMS);
}

static void a_text_that_claims_point_at_cannot_be_altered_unseen(void) {
    g_autoptr(State) state = sample_state(
        "{\"organization_id\":\"o\",\"operation_id\":\"p\",\"source\":\"a\",\"occurred_at\":"
        "1772445600000,\"purpose\":\"Rent\",\"counterparty\":{\"name\":\"Acme\"}}");
    static const char *const alterations[][2] = {{"", ""},
                                                 {"Rent", "Rant"},
                                                 {"\"Acme\"", "7"},
                                                 {"\"Acme\"", "\"Acme\\u0000\""},
                                                 {"\"name\"", "\"x\""},
                                                 {" purpose^", ""},
                                                 {" #sum=", " #sum=1"},
                                                 {"v2 ", "v1 "}};
    g_autoptr(Priorities) priorities = priorities_new();
    for (size_t i = 0; i < G_N_ELEMENTS(alterations); i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        document_write(text, (OperationKey){"o", "p"}, state, priorities, DOCUMENT_WITH_CLAIMS);
        CU_ASSERT(g_string_replace(text, alterations[i][0], alterations[i][1], 1) == 1);
        g_autoptr(json_object) document = tree_parse(text->str, text->len);
        g_autoptr(State) read = claims_of_document(document);
        CHECK(i == 0 ? state_equal(read, state) : document && !read, "%s", text->str);
        CU_ASSERT_FALSE(claims_are_later_version(document));
    }
}

#define STAMPED "1772445600000000 @a/1/1772445600000000 "

static void a_field_of_a_later_release_is_merged_and_shown(void) {
    static const char *const texts[] = {
        "v2 " STAMPED "attributes.tip=1:x zone=1:1 cashback=4:true tip=9:{\"a\":\"b\"}",
        "v2 1772445600000000 @a/2/1772445600000000 cashback value_date zone=1:2",
        "v2 1772445600000000 @b/1/1772445600000001 tip=3:\"c\" @b/2/1772445600000001 retract"};
    g_autoptr(State) state = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(State) next = claims_decode(texts[i], strlen(texts[i]));
        CHECK(next && !state_absorb(&state, next), "%s", texts[i]);
    }
    g_autoptr(Priorities) priorities = priorities_new();
    g_autofree char *text =
        sample_document((OperationKey){"o", "p"}, state, priorities, DOCUMENT_WITH_CLAIMS);
    g_autofree char *members =
        check_quotes("false,'attributes':{'tip':'x'},'tip':{'a':'b'},'zone':2,'created_at'");
    CHECK(strstr(text, members) && strstr(text, " value_date zone=1:2 "), "%s", text);
}

static void damaged_or_later_claims_are_not_guessed_at(void) {
    static const char *const cases[] = {
        "",
        "v3 1772445600000000 @a/1/1772445600000000 retract",
        "v1 1772445600000000",
        "v1 " STAMPED "value_date=12:\"2026-03-02\"",
        "v2 " STAMPED "later=1:a",
        "v2 " STAMPED "later=3:1,2",
        "v2 " STAMPED "later=2:1\n",
        "v2 " STAMPED "visible=4:true",
        "v2 " STAMPED "card=1:1",
        "v2 " STAMPED "comment^",
        "v2 1772445600000000 #account=1a2b @a/1/1772445600000000 retract",
        "v2 1772445600000000 #later=6b86b273ff34fce1 @a/1/1772445600000000 retract",
        "v2 1772445600000000 #account=6b86b273ff34fce1",
        "v2 " STAMPED "retract #account=6b86b273ff34fce1",
        "v1 erased #account=6b86b273ff34fce1",
        "v2 erased #account=6B86B273FF34FCE1",
        "v2 erased @a/1/1772445600000000 retract",
        "v2 " STAMPED "other_accounts=2:[]",
        "v1 1772445600000000 retract",
        "v1 1772445600000000 @a/1/1772445600000000 comment=9:cut",
        "v1 1772445600000000 @a/1/1772445600000000 comment=1:ab",
        "v1 1772445600000000 @a/1/1772445600000000 later=1:a",
        "v1 1772445600000000 @a/1/1772445600000000 status=lost",
        "v1 1772445600000000 @a/1/1772445600000000 comment=1:я"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(State) state = claims_decode(cases[i], strlen(cases[i]));
        CHECK(!state, "%s", cases[i]);
    }
}

static void check_redis_entry(const char *path, Seal seal) {
    g_autoptr(json_object) sample = check_json_file(path);
    const char *key = text_of(sample, "key");
    g_autoptr(GString) entry = g_string_new(text_of(sample, "value"));
    CacheEntry read = cache_entry_read(key, entry);
    g_autoptr(State) state = read.state;
    g_autoptr(State) expected = sample_state(tree_text(tree_member(sample, "event")));
    CU_ASSERT(state && state_equal(state, expected));
    CU_ASSERT(read.revision.term == 2 && read.revision.sequence == 41 && read.seal == seal);

    CU_ASSERT_PTR_NULL(cache_entry_read("another key", entry).state);
    for (size_t i = 0; i < entry->len; i++) {
        entry->str[i] ^= 1;
        CHECK(!cache_entry_read(key, entry).state, "byte %zu", i);
        entry->str[i] ^= 1;
    }
}

static void a_redis_entry_of_version_1_opens_only_whole(void) {
    check_redis_entry("tests/stored/v1/redis-entry.json", 0);
}

static void a_redis_entry_of_version_2_opens_only_whole(void) {
    check_redis_entry("tests/stored/v2/redis-entry.json", 93824992236885);
}

// It has no witness, so its months are summed again.
static void a_snapshot_of_totals_of_version_1_is_not_believed(void) {
    g_autoptr(json_object) sample = check_json_file("tests/stored/v1/totals-snapshot.json");
    g_autoptr(GArray) rows = snapshot_read(text_of(sample, "key"), text_of(sample, "value"));
    CU_ASSERT(rows->len == 0);
}

static void a_snapshot_of_totals_of_version_2_opens_whole(void) {
    g_autoptr(json_object) sample = check_json_file("tests/stored/v2/totals-snapshot.json");
    g_autoptr(GArray) rows = snapshot_read(text_of(sample, "seal"), text_of(sample, "value"));
    g_autoptr(GArray) misplaced = snapshot_read("another seal", text_of(sample, "value"));
    if (!CHECK(rows->len == 2 && misplaced->len == 0, "%u rows", rows->len))
        return;
    const Total *row = &g_array_index(rows, Total, 1);
    CHECK_TEXT(row->group, "2026-03");
    CHECK_TEXT(row->fee_currency, "EUR");
    CU_ASSERT(row->scaled[MEASURE_FEE] == 375000 && !g_array_index(rows, Total, 0).fee_currency);
    CU_ASSERT(row->count == 25 &&
              row->scaled[MEASURE_AMOUNT] == (MoneySum)25 * (MONEY_SCALED_LIMIT - 1) &&
              row->sequences == 300 && row->witness.sequence == 24 &&
              row->witness.digest == 4000000000);
}

static void a_sync_cursor_of_version_1_opens_only_whole(void) {
    g_autoptr(json_object) sample = check_json_file("tests/stored/v1/sync-cursor.json");
    const char *organization_id = text_of(sample, "organization");
    g_autoptr(Scope) scope = scope_new((const char *[]){organization_id, NULL},
                                       (const char *[]){text_of(sample, "account"), NULL});
    g_autofree char *text = g_strdup(text_of(sample, "cursor"));
    SyncCursor cursor = {0};
    CU_ASSERT(sync_cursor_read(text, organization_id, &cursor));
    CU_ASSERT(cursor.source == sync_cursor_source(scope, text_of(sample, "history")));
    CU_ASSERT(cursor.shard == 2 && cursor.after == 812 && cursor.begun == -1);

    CU_ASSERT_FALSE(sync_cursor_read(text, "another", &cursor));
    for (char *at = text; *at; at++) {
        *at ^= 1;
        CHECK(!sync_cursor_read(text, organization_id, &cursor), "%s", text);
        *at ^= 1;
    }
}

static void check_index_metadata(const char *path, int64_t format) {
    g_autoptr(json_object) indices = check_json_file(path);
    g_autoptr(Generation) generation = generation_read("opfeed", indices, NULL);
    if (!CHECK(generation, "it does not open"))
        return;
    CHECK_TEXT(generation->name, "opfeed-g1a2b3c4d");
    CU_ASSERT_EQUAL(generation->count, 2);
    CU_ASSERT_EQUAL(generation->format, format);
    CHECK_TEXT(generation->indices[1].write_alias, "opfeed-g1a2b3c4d-w001");
    CHECK_TEXT(generation->topics[0], "opfeed.events");
    CU_ASSERT_EQUAL(offsets_read(generation->held, "opfeed.events", 1), 9007199254740993);
    g_autoptr(json_object) meta = generation_meta(generation);
    CU_ASSERT(json_object_equal(
        meta, tree_path(indices, "opfeed-g1a2b3c4d-000", "mappings", "_meta", NULL)));
    g_autoptr(Priorities) priorities =
        priority_settings_read(generation->name, generation->priorities, NULL);
    CU_ASSERT_EQUAL(priorities_rank(priorities, &(Claim){.source = "enricher",
                                                         .field = FIELD_COUNTERPARTY_NAME}),
                    2);
}

static void index_metadata_of_version_1_opens_whole(void) {
    check_index_metadata("tests/stored/v1/indices.json", 1);
}

static void index_metadata_of_version_2_opens_whole(void) {
    check_index_metadata("tests/stored/v2/indices.json", 2);
}

static void check_letter(json_object *sample, DeadLetterForm form) {
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(Header));
    json_object_object_foreach(tree_member(sample, "headers"), name, value) {
        Header header = {name, bytes_of_string(tree_string(value))};
        g_array_append_val(headers, header);
    }
    const char *text = text_of(sample, "value");
    Record record = {.value = text ? bytes_of_string(text) : (Bytes){0},
                     .headers = (Header *)(void *)headers->data,
                     .header_count = headers->len};
    g_auto(DeadLetter) letter;
    CU_ASSERT(dead_letter_open(&letter, &record));
    CHECK_TEXT(letter.topic, "opfeed.events");
    CHECK_TEXT(letter.member, "organization_id");
    CHECK_TEXT(letter.reason, "is required");
    CU_ASSERT(letter.form == form && letter.size == 2 &&
              letter.original.header_count == (form == DEAD_LETTER_WHOLE));
    CU_ASSERT(letter.original.partition == 3 && letter.original.offset == 17);
    CU_ASSERT_EQUAL(letter.original.timestamp_ms, 1772445600000);
}

static void dead_letters_of_version_1_open_whole(void) {
    g_autoptr(json_object) letters = check_json_file("tests/stored/v1/dead-letters.json");
    check_letter(tree_member(letters, "whole"), DEAD_LETTER_WHOLE);
    check_letter(tree_member(letters, "stub"), DEAD_LETTER_STUB);
}

static void a_change_is_still_written_as_in_version_1(void) {
    g_autoptr(json_object) sample = check_json_file("tests/stored/v1/change.json");
    Bytes members = bytes_of_string(tree_text(tree_member(sample, "document")));
    members.size--;
    g_autofree Record *change = change_new(
        &(ChangeOrigin){"changes", "opfeed-g1a2b3c4d", .era = 1772445600000}, "org-42~op-1001",
        (Revision){0}, (Revision){.term = 2, .sequence = 9007199254740993}, members);
    g_autoptr(json_object) value = tree_parse(change->value.data, change->value.size);
    json_object_object_del(value, "replaces"); // a member that version 1 may have or lack
    CU_ASSERT(json_object_equal(value, sample));
}

CU_TestInfo format_tests[] = {
    TEST(documents_of_version_1_open_whole),
    TEST(documents_of_version_2_open_whole),
    TEST(a_field_of_a_later_release_is_merged_and_shown),
    TEST(damaged_or_later_claims_are_not_guessed_at),
    TEST(a_redis_entry_of_version_1_opens_only_whole),
    TEST(a_redis_entry_of_version_2_opens_only_whole),
    TEST(a_text_that_claims_point_at_cannot_be_altered_unseen),
    TEST(a_snapshot_of_totals_of_version_1_is_not_believed),
    TEST(a_snapshot_of_totals_of_version_2_opens_whole),
    TEST(a_sync_cursor_of_version_1_opens_only_whole),
    TEST(index_metadata_of_version_1_opens_whole),
    TEST(index_metadata_of_version_2_opens_whole),
    TEST(dead_letters_of_version_1_open_whole),
    TEST(a_change_is_still_written_as_in_version_1),
    CU_TEST_INFO_NULL,
};
