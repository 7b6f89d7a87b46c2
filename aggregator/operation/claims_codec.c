// Version 1 is words with one space between them:
//
//   v1 1772445600000000 @core/3/1772445660000000 status=posted amount=RUB12345000 comment=4:Rent
//
// The second word is the earliest time, or `erased`. A word that starts with `@` gives the source
// and stamp of the claims after it. Text carries its length in bytes, so nothing is escaped.
//
// Version 2 adds fields whose value is their JSON, as text: booking_date=12:"2026-03-02"; and,
// after the second word, a word for each former account: #account=6b86b273ff34fce1. It is written
// only for a state that has either, because 0.1.0 leaves a version alone that it does not
// know, but takes an unknown field in version 1 for damage, and repairs it away.
//
// In a document, version 2 also has `purpose^` for a claim whose text is the document's own. Then
// #sum=NUMBER comes before the claims: a checksum of those texts, so that an altered one never
// passes for a source's claim.
#include "aggregator/operation/claims_codec.h"

#include "aggregator/operation/money.h"
#include "aggregator/operation/timestamp.h"
#include "common/text.h"

#include <string.h>
#include <zlib.h>

#define HEADER_1 "v1 "
#define HEADER_2 "v2 "
#define ERASED "erased"
#define ACCOUNT "#account"
#define SUM "#sum"

static void write_text(GString *out, const char *text) {
    size_t size = strlen(text);
    emit_integer(out, (int64_t)size);
    g_string_append_len(g_string_append_c(out, ':'), text, (gssize)size);
}

static FieldType stored_type(const Claim *claim) {
    return field_needs_format_2(claim->field) ? TYPE_UNKNOWN : field_table[claim->field].type;
}

static void write_field(GString *out, const Claim *claim) {
    claim_write_name(out, claim);
    if (claim->cleared)
        return;
    g_string_append_c(out, '=');
    switch (stored_type(claim)) {
    case TYPE_MONEY:
        emit_integer(g_string_append(out, claim->text), claim->number);
        break;
    case TYPE_TIME:
    case TYPE_BOOLEAN:
        emit_integer(out, claim->number);
        break;
    default:
        write_text(out, claim->text);
    }
}

static void write_claim(GString *out, const Claim *claim) {
    if (claim->kind == CLAIM_RETRACTION) {
        g_string_append(out, "retract");
    } else if (claim->kind == CLAIM_FIELD) {
        write_field(out, claim);
    } else {
        g_string_append(out, claim->kind == CLAIM_STATUS ? "status=" : "correction=");
        g_string_append(out, status_name(claim->status));
        if (claim->text)
            write_text(g_string_append_c(out, '/'), claim->text);
    }
}

static bool may_point(const Claim *claim) {
    FieldType type = stored_type(claim);
    return !claim->attribute && (type == TYPE_TEXT || type == TYPE_LONG_TEXT ||
                                 type == TYPE_TOKEN || type == TYPE_DIRECTION);
}

static uLong add_to_sum(uLong sum, const char *text) {
    return crc32_z(sum, (const Bytef *)text, strlen(text) + 1);
}

static void insert_sum(GString *out, size_t place, uLong sum) {
    char word[sizeof " " SUM "=4294967295"];
    g_snprintf(word, sizeof word, " " SUM "=%lu", sum);
    g_string_insert(out, (gssize)place, word);
}

// `winners` may be NULL.
static void encode(GString *out, const State *state, const Winners *winners) {
    size_t start = out->len;
    bool points = false;
    uLong sum = 0;
    g_string_append(out, HEADER_1);
    if (state->erased)
        g_string_append(out, ERASED);
    else
        emit_integer(out, state->earliest_us);
    for (size_t i = 0; i < state->former_count; i++)
        g_string_append(g_string_append(out, " " ACCOUNT "="),
                        account_digest_text(state->former_accounts[i]).text);
    size_t head = out->len;
    for (const Claim *claim = state->claims; claim < state->claims + state->count; claim++) {
        if (claim == state->claims || claim->source != claim[-1].source ||
            stamp_compare(claim->stamp, claim[-1].stamp) != 0) {
            g_string_append(g_string_append(out, " @"), claim->source);
            emit_integer(g_string_append_c(out, '/'), claim->stamp.version);
            emit_integer(g_string_append_c(out, '/'), claim->stamp.occurred_us);
        }
        g_string_append_c(out, ' ');
        if (winners && may_point(claim) && winners_value(winners, claim->field) == claim) {
            claim_write_name(out, claim);
            g_string_append_c(out, '^');
            sum = add_to_sum(sum, claim->text);
            points = true;
        } else {
            write_claim(out, claim);
        }
    }
    if (points)
        insert_sum(out, head, sum);
    if (points || state->former_count > 0 || state_has_fields_from(state, FIELD_FIRST_OF_FORMAT_2))
        g_string_overwrite(out, start, HEADER_2);
}

void claims_encode(GString *out, const State *state) {
    encode(out, state, NULL);
}

void claims_encode_beside(GString *out, const Winners *winners) {
    encode(out, winners->state, winners);
}

// Reads a copy of the text, and cuts it into strings by overwriting the mark after each.
typedef struct {
    char *at;
    char *end;
    char mark; // what followed the last piece taken; '\0' at the end
    GStringChunk *currencies;
    bool version_2;
    json_object *document; // or NULL
    uLong sum;             // of the texts taken from it
} Cursor;

static char *cut(Cursor *cursor, size_t size) {
    char *piece = cursor->at;
    cursor->mark = piece[size];
    piece[size] = '\0';
    cursor->at += size + (cursor->mark != '\0');
    return piece;
}

static char *take_word(Cursor *cursor) {
    return cut(cursor, strcspn(cursor->at, " =/:^"));
}

static bool take_number(Cursor *cursor, int64_t most, int64_t *number) {
    return g_ascii_string_to_signed(take_word(cursor), 10, 0, most, number, NULL);
}

static bool take_timestamp(Cursor *cursor, int64_t *us) {
    return take_number(cursor, INT64_MAX, us) && timestamp_in_range(*us / 1000);
}

static bool take_text(Cursor *cursor, const char **text) {
    int64_t size = 0;
    if (!take_number(cursor, INT32_MAX, &size) || cursor->mark != ':' || size == 0 ||
        size > cursor->end - cursor->at)
        return false;
    *text = cut(cursor, (size_t)size);
    return true;
}

static bool take_money(Cursor *cursor, Claim *claim) {
    if (strspn(cursor->at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != 3)
        return false;
    claim->text = g_string_chunk_insert_len(cursor->currencies, cursor->at, 3);
    cursor->at += 3;
    return take_number(cursor, MONEY_SCALED_LIMIT - 1, &claim->number);
}

// It goes into a document as it is, so it must be one value, on one line.
static bool take_json(Cursor *cursor, const char **text) {
    if (!take_text(cursor, text))
        return false;
    g_autofree char *list = g_strconcat("[", *text, "]", NULL);
    g_autoptr(json_object) values = tree_parse(list, strlen(list));
    return tree_length(values) == 1 && g_str_equal(tree_text(values), list);
}

static bool take_value(Cursor *cursor, Claim *claim) {
    switch (stored_type(claim)) {
    case TYPE_UNKNOWN:
        return take_json(cursor, &claim->text);
    case TYPE_MONEY:
        return take_money(cursor, claim);
    case TYPE_TIME:
        return take_number(cursor, INT64_MAX, &claim->number) && timestamp_in_range(claim->number);
    case TYPE_BOOLEAN:
        return take_number(cursor, 1, &claim->number);
    default:
        return take_text(cursor, &claim->text);
    }
}

static bool take_pointer(Cursor *cursor, Claim *claim) {
    if (!cursor->version_2 || !may_point(claim) || *take_word(cursor))
        return false;
    const Field *field = &field_table[claim->field];
    json_object *value =
        tree_member(field->group ? tree_member(cursor->document, field->group) : cursor->document,
                    field->member);
    claim->text = tree_string(value);
    if (!claim->text || !*claim->text ||
        !g_utf8_validate_len(claim->text, (gsize)json_object_get_string_len(value), NULL))
        return false;
    cursor->sum = add_to_sum(cursor->sum, claim->text);
    return true;
}

static bool take_status(Cursor *cursor, Claim *claim) {
    Status status = 0;
    if (cursor->mark != '=' || !status_find(take_word(cursor), &status))
        return false;
    claim->status = status;
    return cursor->mark != '/' || take_text(cursor, &claim->text);
}

// It will be a member of the document, beside those that this release writes.
static bool may_be_later_field(const char *name) {
    static const char *const taken[] = {"organization_id", "operation_id",  "visible",
                                        "erased",          "status_reason", "attributes",
                                        "updated_at",      "date_only",     "claims",
                                        "other_accounts",  "declared",      NULL};
    return text_is_name(name, "_", TOKEN_LIMIT) && !g_strv_contains(taken, name) &&
           !field_is_group(name);
}

static bool take_claim(Cursor *cursor, const char *name, Claim *claim) {
    if (g_str_equal(name, "retract"))
        return true;
    if (g_str_equal(name, "status") || g_str_equal(name, "correction")) {
        claim->kind = *name == 's' ? CLAIM_STATUS : CLAIM_CORRECTION;
        return take_status(cursor, claim);
    }
    FieldId field = 0;
    if (!field_find(name, &field, &claim->attribute)) {
        if (!may_be_later_field(name))
            return false;
        field = FIELD_UNKNOWN;
        claim->attribute = name;
    }
    if (field_needs_format_2(field) && !cursor->version_2)
        return false;
    claim->kind = CLAIM_FIELD;
    claim->field = field;
    if (cursor->mark == '^')
        return take_pointer(cursor, claim);
    claim->cleared = cursor->mark != '=';
    return claim->cleared || take_value(cursor, claim);
}

static bool take_stamp(Cursor *cursor, Stamp *stamp) {
    return cursor->mark == '/' && take_number(cursor, INT64_MAX, &stamp->version) &&
           cursor->mark == '/' && take_timestamp(cursor, &stamp->occurred_us);
}

static bool take_former_accounts(Cursor *cursor, GArray *digests) {
    while (cursor->version_2 && cursor->mark == ' ' && g_str_has_prefix(cursor->at, ACCOUNT "=")) {
        take_word(cursor);
        AccountDigest digest = 0;
        if (!account_digest_parse(take_word(cursor), &digest))
            return false;
        g_array_append_val(digests, digest);
    }
    return true;
}

static State *decode(const char *text, size_t size, json_object *document) {
    if (!g_utf8_validate_len(text, size, NULL))
        return NULL;
    g_autofree char *copy = g_strndup(text, size);
    bool version_2 = g_str_has_prefix(copy, HEADER_2);
    if (!version_2 && !g_str_has_prefix(copy, HEADER_1))
        return NULL;

    g_autoptr(GStringChunk) currencies = g_string_chunk_new(32);
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), 32);
    Cursor cursor = {.at = copy + strlen(HEADER_1),
                     .end = copy + size,
                     .currencies = currencies,
                     .version_2 = version_2,
                     .document = document};
    Claim stamped = {0};
    int64_t earliest_us = 0;
    bool erased = g_str_has_prefix(cursor.at, ERASED);
    bool sound =
        erased ? g_str_equal(take_word(&cursor), ERASED) : take_timestamp(&cursor, &earliest_us);
    g_autoptr(GArray) former = g_array_new(FALSE, FALSE, sizeof(AccountDigest));
    if (sound)
        sound = take_former_accounts(&cursor, former);
    int64_t sum = 0;
    if (sound && document && version_2 && cursor.mark == ' ' &&
        g_str_has_prefix(cursor.at, SUM "=")) {
        take_word(&cursor);
        sound = take_number(&cursor, UINT32_MAX, &sum);
    }
    while (sound && !erased && cursor.mark == ' ') {
        const char *word = take_word(&cursor);
        if (*word == '@') {
            stamped.source = word + 1;
            sound = field_is_token(stamped.source) && take_stamp(&cursor, &stamped.stamp);
        } else {
            Claim claim = stamped;
            sound = claim.source && take_claim(&cursor, word, &claim);
            g_array_append_val(claims, claim);
        }
    }
    if (!sound || cursor.mark != '\0' || cursor.sum != (uLong)sum)
        return NULL;
    g_autoptr(State) state =
        erased ? state_new_erased()
               : state_new((Claim *)(void *)claims->data, claims->len, earliest_us);
    if (!state || former->len == 0)
        return g_steal_pointer(&state);
    return state_remember_accounts(state, former);
}

State *claims_decode(const char *text, size_t size) {
    return decode(text, size, NULL);
}

State *claims_of_document(json_object *document) {
    json_object *claims = tree_member(document, "claims");
    const char *text = tree_string(claims);
    return text ? decode(text, (size_t)json_object_get_string_len(claims), document) : NULL;
}

bool claims_are_later_version(json_object *document) {
    const char *text = tree_string(tree_member(document, "claims"));
    return text && text[0] == 'v' && g_ascii_isdigit(text[1]) &&
           !g_str_has_prefix(text, HEADER_1) && !g_str_has_prefix(text, HEADER_2);
}
