#include "aggregator/operation/dialect.h"

#include "aggregator/operation/money.h"
#include "aggregator/operation/status.h"

struct Dialect {
    GTimeZone *zone;
    GHashTable *aliases[ALIAS_KINDS]; // their spelling, case-folded -> ours
};

Dialect *dialect_new(GTimeZone *zone) {
    Dialect *dialect = g_new0(Dialect, 1);
    dialect->zone = zone ? g_time_zone_ref(zone) : NULL;
    for (AliasKind kind = 0; kind < ALIAS_KINDS; kind++)
        dialect->aliases[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return dialect;
}

void dialect_free(Dialect *dialect) {
    g_clear_pointer(&dialect->zone, g_time_zone_unref);
    for (AliasKind kind = 0; kind < ALIAS_KINDS; kind++)
        g_hash_table_unref(dialect->aliases[kind]);
    g_free(dialect);
}

const char *dialect_add_alias(Dialect *dialect, AliasKind kind, const char *theirs,
                              const char *ours) {
    Status status = 0;
    char currency[4];
    if (!g_utf8_validate(theirs, -1, NULL))
        return "is not UTF-8";
    if (kind == ALIAS_STATUS && !status_find(ours, &status))
        return "must stand for " STATUS_NAMES;
    if (kind == ALIAS_DIRECTION && !direction_find(ours))
        return "must stand for debit or credit";
    if (kind == ALIAS_CURRENCY && !money_read_currency(ours, currency))
        return "must stand for three letters, such as RUB";
    g_hash_table_replace(dialect->aliases[kind], g_utf8_casefold(theirs, -1), g_strdup(ours));
    return NULL;
}

const char *dialect_translate(const Dialect *dialect, AliasKind kind, const char *text) {
    if (g_hash_table_size(dialect->aliases[kind]) == 0)
        return text;
    g_autofree char *folded = g_utf8_casefold(text, -1);
    const char *ours = g_hash_table_lookup(dialect->aliases[kind], folded);
    return ours ? ours : text;
}

GTimeZone *dialect_zone(const Dialect *dialect) {
    return dialect->zone;
}

const char *direction_find(const char *text) {
    if (g_ascii_strcasecmp(text, "debit") == 0)
        return "debit";
    return g_ascii_strcasecmp(text, "credit") == 0 ? "credit" : NULL;
}
