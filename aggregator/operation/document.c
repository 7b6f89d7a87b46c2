#include "aggregator/operation/document.h"

#include "aggregator/operation/claims_codec.h"
#include "aggregator/operation/money.h"
#include "aggregator/operation/timestamp.h"

static void write_time(GString *out, int64_t ms) {
    timestamp_write(g_string_append_c(out, '"'), ms);
    g_string_append_c(out, '"');
}

void document_write_value(GString *out, const Claim *claim) {
    if (field_needs_format_2(claim->field)) {
        g_string_append(out, claim->text);
        return;
    }
    switch (field_table[claim->field].type) {
    case TYPE_STATUS:
        emit_string(out, status_name(claim->status));
        break;
    case TYPE_MONEY:
        money_write_json(out, claim->number, claim->text);
        break;
    case TYPE_TIME:
        write_time(out, claim->number);
        break;
    case TYPE_BOOLEAN:
        g_string_append(out, claim->number ? "true" : "false");
        break;
    default:
        emit_string(out, claim->text);
    }
}

// Closes the open group, if there is one, and opens `group`, if that is not NULL.
static void enter_group(GString *out, const char **open, const char *group) {
    if (g_strcmp0(*open, group) == 0)
        return;
    if (*open)
        g_string_append_c(out, '}');
    if (group) {
        emit_name(out, group);
        g_string_append_c(out, '{');
    }
    *open = group;
}

static void write_winner(GString *out, const char **open, const Claim *claim) {
    if (!claim || claim->cleared)
        return;
    const Field *field = &field_table[claim->field];
    enter_group(out, open, claim->field == FIELD_ATTRIBUTE ? field->name : field->group);
    emit_name(out, claim->attribute ? claim->attribute : field->member);
    document_write_value(out, claim);
}

static void write_fields(GString *out, const Winners *winners) {
    const char *open = NULL;
    for (FieldId id = 0; id < FIELD_COUNT; id++) {
        if (id != FIELD_CREATED_AT)
            write_winner(out, &open, winners->by_field[id]);
        if (id == FIELD_STATUS && winners->status_reason)
            emit_member(out, "status_reason", winners->status_reason);
    }
    for (guint i = 0; winners->keyed && i < winners->keyed->len; i++)
        write_winner(out, &open, winners->keyed->pdata[i]);
    enter_group(out, &open, NULL);
    emit_name(out, "created_at");
    write_time(out, winners->created_ms);
    if (winners->date_only)
        g_string_append(out, ",\"date_only\":true");
    emit_name(out, "updated_at");
    write_time(out, winners->updated_ms);
}

// So that the engine can find what an account has had. The winning one is in `account_id`.
static void write_other_accounts(GString *out, const State *state, const Claim *winner) {
    bool any = state->former_count > 0;
    for (const Claim *claim = state->claims; claim < state->claims + state->count; claim++)
        any |= claim->field == FIELD_ACCOUNT_ID && claim->text &&
               !(winner && g_str_equal(claim->text, winner->text));
    if (!any)
        return;
    g_autoptr(GArray) digests = state_accounts(state);
    AccountDigest own = winner ? account_digest(winner->text) : 0;
    emit_name(out, "other_accounts");
    g_string_append_c(out, '[');
    for (guint i = 0; i < digests->len; i++) {
        AccountDigest digest = g_array_index(digests, AccountDigest, i);
        if (winner && digest == own)
            continue;
        emit_comma(out);
        emit_string(out, account_digest_text(digest).text);
    }
    g_string_append_c(out, ']');
}

// The engine would take a key's dots for a path, and reject a document that has `a` and `a.b`.
static void write_declared(GString *out, const Winners *winners, json_object *declared) {
    const char *open = NULL;
    for (guint i = 0; winners->keyed && i < winners->keyed->len; i++) {
        const Claim *claim = winners->keyed->pdata[i];
        if (claim->field != FIELD_ATTRIBUTE || claim->cleared ||
            !tree_member(declared, claim->attribute))
            continue;
        g_autofree char *name = g_strdelimit(g_strdup(claim->attribute), ".", ':');
        enter_group(out, &open, "declared");
        emit_member(out, name, claim->text);
    }
    enter_group(out, &open, NULL);
}

// It points at the texts of `winners`, unless that is NULL.
static void write_claims(GString *out, const State *state, const Winners *winners) {
    g_autoptr(GString) claims = g_string_sized_new(1000);
    if (winners)
        claims_encode_beside(claims, winners);
    else
        claims_encode(claims, state);
    emit_member(out, "claims", claims->str);
}

DocumentForm document_stored_form(int64_t format) {
    return format == 1 ? DOCUMENT_OF_FORMAT_1 : DOCUMENT_WITH_CLAIMS;
}

size_t document_write(GString *out, OperationKey key, const State *state,
                      const Priorities *priorities, DocumentForm form) {
    return document_write_declared(out, key, state, priorities, form, NULL);
}

size_t document_write_declared(GString *out, OperationKey key, const State *state,
                               const Priorities *priorities, DocumentForm form,
                               json_object *declared) {
    size_t start = out->len;
    g_string_append_c(out, '{');
    emit_member(out, "organization_id", key.organization_id);
    emit_member(out, "operation_id", key.operation_id);
    g_auto(Winners) winners = {0};
    if (state->erased) {
        g_string_append(out, ",\"erased\":true,\"visible\":false");
    } else {
        winners_choose(&winners, state, priorities);
        g_string_append(out, winners.visible ? ",\"visible\":true" : ",\"visible\":false");
        write_fields(out, &winners);
    }
    size_t size = out->len - start;
    write_declared(out, &winners, declared);
    if (form == DOCUMENT_WITH_CLAIMS) {
        write_other_accounts(out, state, winners_value(&winners, FIELD_ACCOUNT_ID));
        write_claims(out, state, state->erased ? NULL : &winners);
    } else if (form == DOCUMENT_OF_FORMAT_1) {
        g_autoptr(State) forgetful = state_forget_accounts(state);
        write_claims(out, forgetful, NULL);
    }
    g_string_append_c(out, '}');
    return size;
}
