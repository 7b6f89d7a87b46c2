// How this bank's sources spell things: the input.timezone setting and the aliases.
#pragma once

#include <glib.h>

typedef enum { ALIAS_STATUS, ALIAS_DIRECTION, ALIAS_CURRENCY, ALIAS_KINDS } AliasKind;

typedef struct Dialect Dialect;

// `zone` may be NULL.
Dialect *dialect_new(GTimeZone *zone);
void dialect_free(Dialect *dialect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dialect, dialect_free)

// Returns NULL, or why `ours` is refused.
const char *dialect_add_alias(Dialect *dialect, AliasKind kind, const char *theirs,
                              const char *ours);

// Our spelling of the text if it has an alias, or else the text itself.
const char *dialect_translate(const Dialect *dialect, AliasKind kind, const char *text);

GTimeZone *dialect_zone(const Dialect *dialect);

// "debit" or "credit" for those words in any letter case, or else NULL.
const char *direction_find(const char *text);
