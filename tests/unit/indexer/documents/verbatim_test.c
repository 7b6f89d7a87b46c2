#include "indexer/documents/fetch.h"
#include "indexer/documents/verbatim.h"
#include "tests/unit/check.h"

#include <string.h>

static json_object *source_of(json_object *reply, size_t place) {
    json_object *hits = tree_path(reply, "hits", "hits", NULL);
    return tree_member(json_object_array_get_idx(hits, place), "_source");
}

static char *make_reply(void) {
    return check_quotes(
        "{'hits':{'hits':[{'_id':'\\'_source\\':{','_source':{'organization_id':'o','purpose':"
        "'a\\\\','comment':'\\',\\'claims\\':}','account_id':'A','attributes':{'claims':'1',"
        "'related_id':'2','_source':'3'},'other_accounts':['a','b'],'claims':'v1 ,}'},'sort':[1]},"
        "{'_source':{'organization_id':'o','related_id':'p','claims':'v1'}},"
        "{'_source':{ 'claims' : 'v1', 'organization_id' : 'o' }},{'_source':{}}]}}");
}

static void a_document_has_the_same_text_as_its_tree(void) {
    g_autofree char *text = make_reply();
    g_autoptr(json_object) trees = tree_parse(text, strlen(text));
    g_autoptr(json_object) stubs = verbatim_parse(text, strlen(text));
    for (size_t i = 0; i < 4; i++) {
        fetch_strip(source_of(trees, i));
        fetch_strip(source_of(stubs, i));
        CHECK_TEXT(tree_text(source_of(stubs, i)), tree_text(source_of(trees, i)));
    }
    CHECK_TEXT(tree_string(tree_member(source_of(stubs, 0), "account_id")), "A");
    CU_ASSERT(!tree_member(source_of(stubs, 0), "purpose"));
    CU_ASSERT(tree_member(source_of(stubs, 1), "related_id") != NULL);
}

static void a_reply_that_is_cut_short_is_no_reply(void) {
    g_autofree char *text = make_reply();
    for (size_t size = 0; size < strlen(text); size++) {
        g_autofree char *part = g_memdup2(text, size);
        g_autoptr(json_object) reply = verbatim_parse(part, size);
        CHECK(!reply, "%zu bytes", size);
    }
}

CU_TestInfo verbatim_tests[] = {
    TEST(a_document_has_the_same_text_as_its_tree),
    TEST(a_reply_that_is_cut_short_is_no_reply),
    CU_TEST_INFO_NULL,
};
