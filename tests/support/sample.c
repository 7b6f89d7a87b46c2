#include "tests/support/sample.h"

#include "aggregator/operation/claims_codec.h"
#include "common/json.h"

#include <string.h>

// One of the alternatives, which `|` separates. A ' stands for ".
static void write_one_of(GString *out, GRand *random, const char *alternatives) {
    g_auto(GStrv) all = g_strsplit(alternatives, "|", -1);
    g_string_append(
        out, g_strdelimit(all[g_rand_int_range(random, 0, (int)g_strv_length(all))], "'", '"'));
}

#define TEXTS "'a'|'b'|'ё 4:x=/@'|'\\'\\\\\\n'|'\\ud876\\udc00'|7|null|' '"
#define MONEY                                                                                      \
    "{'value':1,'currency':'RUB'}|{'value':'1 234,5','currency':'rub'}|"                           \
    "{'value':0,'currency':'JPY'}|{'value':'99999999999999.9999','currency':'KWD'}"
#define TIMES                                                                                      \
    "1772445600000|'2026-03-02T13:00:00+03:00'|'2026-03-02T10:00:00.000001Z'|1772445660000"

char *sample_event(GRand *random, OperationKey key, bool calm) {
    static const struct {
        int percent;
        bool lowers;
        const char *name;
        const char *values;
    } members[] = {
        {100, false, "source", "'core'|'cards'|'enricher'|'a'"},
        {100, false, "occurred_at", TIMES},
        {90, false, "version", "0|1|2|'3'|9223372036854775807"},
        {50, false, "direction", "'debit'|'credit'"},
        {50, false, "amount", MONEY},
        {10, false, "original_amount", MONEY},
        {10, false, "fee", MONEY},
        {15, false, "created_at", TIMES},
        {15, false, "posted_at", "'1990-01-01T00:00:00Z'|'2099-12-31T23:59:59.9999Z'|" TIMES},
        {10, false, "type", "'card'|'Fee'"},
        {5, false, "channel", "'online'|'branch'"},
        {25, false, "purpose", TEXTS},
        {10, false, "comment", TEXTS},
        {30, false, "account_id", TEXTS},
        {5, false, "reference", TEXTS},
        {5, false, "category", TEXTS},
        {5, false, "related_id", TEXTS},
        {20, false, "counterparty",
         "{'name':'a'}|{'name':'b','tax_id':1}|{'account':'2','bank_id':'3','bank_name':'c'}|{}"},
        {10, false, "card", "{'mcc':5411}|{'last4':'0042','mcc':'5812'}"},
        {20, false, "attributes", "{'k':'1'}|{'k':'2','a.b':'3'}|{'.':'4','a..b':'5','a':'6'}"},
        {8, false, "booking_date", "'2026-03-01'|'2026-03-02'"},
        {3, false, "value_date", "'1990-01-01'|'2099-12-31'"},
        {8, false, "balance_after", "{'value':'-0.5','currency':'EUR'}|" MONEY},
        {3, false, "exchange_rate", "1.0850|'1e-5'"},
        {8, false, "hidden", "true|false"},
        {20, false, "clear",
         "['purpose']|['account_id']|['amount','posted_at']|['counterparty','booking_date']|['card."
         "mcc','"
         "attributes.k']|['"
         "created_at','hidden']"},
        {6, true, "retract", "true"},
        {1, true, "erase", "true|false"},
    };
    GString *event = g_string_new("{");
    emit_member(event, "organization_id", key.organization_id);
    emit_member(event, "operation_id", key.operation_id);
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        if (g_rand_int_range(random, 0, 100) >= members[i].percent || (calm && members[i].lowers))
            continue;
        emit_name(event, members[i].name);
        write_one_of(event, random, members[i].values);
    }
    if (g_rand_int_range(random, 0, 10) < 7) {
        emit_member(event, "status",
                    status_name((Status)g_rand_int_range(random, 0, STATUS_COUNT)));
        write_one_of(event, random, "||,'status_reason':'a'|,'status_reason':'b c'");
        write_one_of(event, random, calm ? "|" : "|||||,'correction':true");
    }
    return g_string_free(g_string_append_c(event, '}'), FALSE);
}

Priorities *sample_priorities(GRand *random) {
    static const char *const keys[] = {"default", "status", "amount", "counterparty",
                                       "attributes.k"};
    Priorities *priorities = priorities_new();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(GString) sources = g_string_new(NULL);
        write_one_of(sources, random, "|||core|cards, core|enricher, a, core");
        if (sources->len > 0)
            priorities_set(priorities, keys[i], sources->str);
    }
    return priorities;
}

State *sample_state(const char *event) {
    g_autoptr(InputSettings) input_settings = input_settings_new(NULL);
    g_autoptr(EventReader) reader = event_reader_new(input_settings);
    Refusal refusal;
    const Event *read = event_read(reader, event, strlen(event), EVENT_NOT_RECEIVED, &refusal);
    if (!read)
        g_error("%s: %s: %s", event, refusal.member, refusal.reason);
    return state_ref(read->state);
}

char *sample_document(OperationKey key, const State *state, const Priorities *priorities,
                      DocumentForm form) {
    GString *out = g_string_new(NULL);
    if (state)
        document_write(out, key, state, priorities, form);
    return g_string_free(out, FALSE);
}

void sample_assert_storable(OperationKey key, const State *state) {
    g_autoptr(Priorities) priorities = priorities_new();
    g_autofree char *text = sample_document(key, state, priorities, DOCUMENT_WITH_CLAIMS);
    g_autoptr(json_object) document = tree_parse(text, strlen(text));
    g_assert(g_utf8_validate(text, -1, NULL) && !strchr(text, '\n'));
    g_autoptr(State) again = claims_of_document(document);
    g_assert(state_equal(state, again));
}
