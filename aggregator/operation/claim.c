#include "aggregator/operation/claim.h"

#include <glib.h>
#include <string.h>

int stamp_compare(Stamp a, Stamp b) {
    return a.version != b.version ? COMPARE(a.version, b.version)
                                  : COMPARE(a.occurred_us, b.occurred_us);
}

int claim_compare_slots(const Claim *a, const Claim *b) {
    int order = a->source == b->source ? 0 : strcmp(a->source, b->source);
    if (order == 0)
        order = COMPARE(a->kind, b->kind);
    if (order == 0)
        order = COMPARE(a->field, b->field);
    if (order == 0 && a->attribute)
        order = strcmp(a->attribute, b->attribute);
    if (order == 0 && a->kind == CLAIM_STATUS)
        order = COMPARE(a->status, b->status);
    return order;
}

int claim_compare(const Claim *a, const Claim *b) {
    int order = stamp_compare(a->stamp, b->stamp);
    if (order == 0)
        order = COMPARE(a->status, b->status);
    if (order == 0)
        order = COMPARE(b->cleared, a->cleared);
    if (order == 0)
        order = g_strcmp0(a->text, b->text);
    return order ? order : COMPARE(a->number, b->number);
}
