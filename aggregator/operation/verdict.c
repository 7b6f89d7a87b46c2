#include "aggregator/operation/verdict.h"

#include <string.h>

// The outcome of setting one claim against another: which is greater, and by what rule.
typedef struct {
    int order;
    Rule rule;
} Contest;

static bool is_status(const Claim *claim) {
    return claim->kind == CLAIM_STATUS || claim->kind == CLAIM_CORRECTION;
}

static const Claim *end_of(const State *state) {
    return state->claims + state->count;
}

// Within a state, claims of one source share one string, so the pointers can be compared.
static bool is_settled(const State *state, const char *source) {
    for (const Claim *claim = state->claims; claim < end_of(state); claim++)
        if (claim->source == source && is_status(claim) &&
            status_tier(claim->status) >= TIER_SETTLED)
            return true;
    return false;
}

static int compare_priority(const Verdict *verdict, const Claim *a, const Claim *b) {
    return priorities_rank(verdict->priorities, a) - priorities_rank(verdict->priorities, b);
}

static Contest later_of(const Claim *a, const Claim *b) {
    int order = COMPARE(a->stamp.occurred_us, b->stamp.occurred_us);
    return order ? (Contest){order, RULE_TIME}
                 : (Contest){strcmp(a->source, b->source), RULE_SOURCE_NAME};
}

// Between different sources' claims on one field.
static Contest contest(const Verdict *verdict, const Claim *a, const Claim *b) {
    int order = compare_priority(verdict, a, b);
    if (order)
        return (Contest){order, RULE_PRIORITY};
    if (field_table[a->field].type == TYPE_MONEY)
        order = is_settled(verdict->state, a->source) - is_settled(verdict->state, b->source);
    return order ? (Contest){order, RULE_SETTLED} : later_of(a, b);
}

static void challenge(const Verdict *verdict, const Claim **winner, const Claim *claim) {
    if (!*winner || contest(verdict, claim, *winner).order > 0)
        *winner = claim;
}

static bool survives_correction(const Verdict *verdict, const Claim *claim) {
    const Claim *correction = verdict->correction;
    if (!correction || claim == correction)
        return true;
    if (claim->kind == CLAIM_CORRECTION)
        return false;
    if (claim->source == correction->source)
        return stamp_compare(claim->stamp, correction->stamp) > 0;
    return claim->stamp.occurred_us > correction->stamp.occurred_us ||
           compare_priority(verdict, claim, correction) > 0;
}

static bool is_candidate(const Verdict *verdict, const Claim *claim) {
    return is_status(claim) && survives_correction(verdict, claim);
}

// A finalist is the greatest of its source's candidates in the highest tier.
static bool is_finalist(const Verdict *verdict, const Claim *claim, int tier) {
    if (!is_candidate(verdict, claim) || status_tier(claim->status) != tier)
        return false;
    for (const Claim *other = verdict->state->claims; other < end_of(verdict->state); other++)
        if (other->source == claim->source && is_candidate(verdict, other) &&
            status_tier(other->status) == tier && claim_compare(other, claim) > 0)
            return false;
    return true;
}

static void decide_status(Verdict *verdict) {
    const Claim *first = verdict->state->claims;
    const Claim *end = end_of(verdict->state);
    for (const Claim *claim = first; claim < end; claim++)
        if (claim->kind == CLAIM_CORRECTION &&
            (!verdict->correction || later_of(claim, verdict->correction).order > 0))
            verdict->correction = claim;

    int tier = 0;
    for (const Claim *claim = first; claim < end; claim++)
        if (is_candidate(verdict, claim))
            tier = MAX(tier, status_tier(claim->status));

    const Claim *winner = NULL;
    const Claim *with_reason[STATUS_COUNT] = {0};
    for (const Claim *claim = first; claim < end; claim++) {
        if (!is_finalist(verdict, claim, tier))
            continue;
        challenge(verdict, &winner, claim);
        if (claim->text)
            challenge(verdict, &with_reason[claim->status], claim);
    }
    verdict->winners[FIELD_STATUS] = winner;
    if (winner && with_reason[winner->status])
        verdict->status_reason = with_reason[winner->status]->text;
}

// The place of the key's winner among the attributes, or of the first key after it.
static guint find_attribute(const GPtrArray *attributes, const char *key) {
    guint i = 0;
    while (i < attributes->len && strcmp(((const Claim *)attributes->pdata[i])->attribute, key) < 0)
        i++;
    return i;
}

static void decide_attribute(Verdict *verdict, const Claim *claim) {
    if (!verdict->attributes)
        verdict->attributes = g_ptr_array_new();
    GPtrArray *attributes = verdict->attributes;
    guint i = find_attribute(attributes, claim->attribute);
    const Claim *winner = i < attributes->len ? attributes->pdata[i] : NULL;
    if (!winner || !g_str_equal(winner->attribute, claim->attribute))
        g_ptr_array_insert(attributes, (int)i, (Claim *)claim);
    else if (contest(verdict, claim, winner).order > 0)
        attributes->pdata[i] = (Claim *)claim;
}

void verdict_reach(Verdict *verdict, const State *state, const Priorities *priorities) {
    *verdict = (Verdict){.state = state, .priorities = priorities};
    decide_status(verdict);
    for (const Claim *claim = state->claims; claim < end_of(state); claim++) {
        verdict->updated_ms = MAX(verdict->updated_ms, claim->stamp.occurred_us / 1000);
        if (claim->attribute)
            decide_attribute(verdict, claim);
        else if (claim->kind == CLAIM_FIELD)
            challenge(verdict, &verdict->winners[claim->field], claim);
    }

    const Claim *created = verdict_value(verdict, FIELD_CREATED_AT);
    const Claim *posted = verdict_value(verdict, FIELD_POSTED_AT);
    int64_t earliest_ms = MIN(state->earliest_us / 1000, posted ? posted->number : INT64_MAX);
    verdict->created_ms = created ? created->number : earliest_ms;

    const Claim *hidden = verdict_value(verdict, FIELD_HIDDEN);
    verdict->visible = verdict_value(verdict, FIELD_STATUS) &&
                       verdict_value(verdict, FIELD_AMOUNT) &&
                       verdict_value(verdict, FIELD_DIRECTION) && !(hidden && hidden->number);
}

void verdict_clear(Verdict *verdict) {
    g_clear_pointer(&verdict->attributes, g_ptr_array_unref);
}

const Claim *verdict_value(const Verdict *verdict, FieldId field) {
    const Claim *winner = verdict->winners[field];
    return winner && !winner->cleared ? winner : NULL;
}

const Claim *verdict_winner(const Verdict *verdict, const Claim *claim) {
    if (claim->attribute)
        return verdict->attributes->pdata[find_attribute(verdict->attributes, claim->attribute)];
    return verdict->winners[claim->field];
}

Rule verdict_explain(const Verdict *verdict, const Claim *claim) {
    const Claim *winner = verdict_winner(verdict, claim);
    if (claim == winner)
        return RULE_NONE;
    if (is_status(claim)) {
        int tier = status_tier(winner->status);
        if (!survives_correction(verdict, claim))
            return RULE_CORRECTION;
        if (status_tier(claim->status) < tier)
            return RULE_TIER;
        if (!is_finalist(verdict, claim, tier))
            return RULE_SOURCE_ORDER;
    }
    return contest(verdict, winner, claim).rule;
}
