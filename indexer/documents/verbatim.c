#include "indexer/documents/verbatim.h"

#include "indexer/documents/fetch.h"

#include <string.h>

#define SOURCE "\"_source\":{"
#define PLACE "#" // of a document's text; no stored document has such a member

// The comma or bracket that ends the member at `at`, or `end`.
static const char *skip_member(const char *at, const char *end) {
    bool quoted = false;
    for (int depth = 0; at < end; at++) {
        if (*at == '"')
            quoted = !quoted;
        else if (quoted)
            at += *at == '\\' && at + 1 < end;
        else if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') ? depth-- == 0 : *at == ',' && depth == 0)
            break;
    }
    return at;
}

static bool is_among(const char *member, size_t size, const char *const *names) {
    for (; *names; names++) {
        size_t length = strlen(*names);
        if (size > length + 1 && member[length + 1] == '"' &&
            memcmp(member + 1, *names, length) == 0)
            return true;
    }
    return false;
}

// `at` follows a document's opening brace. Appends the rest of its stub to `reply`, adds its text,
// and returns what follows it.
static const char *cut_document(const char *at, const char *end, GString *reply, GPtrArray *texts) {
    static const char *const of_scope[] = {"organization_id", "account_id", NULL};
    const char *start = at;
    size_t before = reply->len;
    g_autoptr(GString) text = g_string_append_c(g_string_sized_new(1000), '{');
    bool passes = true;
    for (bool more = true; more;) {
        const char *member = at;
        at = skip_member(at, end);
        size_t size = (size_t)(at - member);
        passes &= size > 0 && *member == '"' &&
                  !is_among(member, size, (const char *[]){"related_id", NULL});
        if (is_among(member, size, of_scope))
            g_string_append_c(g_string_append_len(reply, member, (gssize)size), ',');
        if (!is_among(member, size, fetch_stored_only)) {
            emit_comma(text);
            g_string_append_len(text, member, (gssize)size);
        }
        more = at < end && *at == ',';
        at += more;
    }
    if (passes) {
        emit_integer(g_string_append(reply, "\"" PLACE "\":"), texts->len);
        g_ptr_array_add(texts, g_strconcat(text->str, "}", NULL));
    } else {
        g_string_append_len(g_string_truncate(reply, before), start, at - start);
    }
    return at;
}

static void free_text(G_GNUC_UNUSED json_object *stub, void *text) {
    g_free(text);
}

static void attach_texts(json_object *search, GPtrArray *texts) {
    json_object *hits = tree_path(search, "hits", "hits", NULL);
    for (size_t i = 0; i < tree_length(hits); i++) {
        json_object *stub = tree_member(json_object_array_get_idx(hits, i), "_source");
        int64_t place = tree_integer(tree_member(stub, PLACE), -1);
        if (place >= 0 && place < texts->len && texts->pdata[place])
            json_object_set_serializer(stub, json_object_userdata_to_json_string,
                                       g_steal_pointer(&texts->pdata[place]), free_text);
    }
}

json_object *verbatim_parse(const char *text, size_t size) {
    if (size == 0)
        return NULL;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) reply = g_string_new(NULL);
    const char *end = text + size;
    // Within a string its quotes would be escaped.
    for (const char *at; (at = memmem(text, (size_t)(end - text), SOURCE, strlen(SOURCE)));) {
        at += strlen(SOURCE);
        text = cut_document(at, end, g_string_append_len(reply, text, at - text), texts);
    }
    g_string_append_len(reply, text, end - text);
    json_object *root = tree_parse(reply->str, reply->len);
    attach_texts(root, texts);
    json_object *searches = tree_member(root, "responses");
    for (size_t i = 0; i < tree_length(searches); i++)
        attach_texts(json_object_array_get_idx(searches, i), texts);
    return root;
}
