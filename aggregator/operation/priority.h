// Which source to believe about which field.
#pragma once

#include "aggregator/operation/claim.h"

#include <glib.h>

typedef struct Priorities Priorities;

Priorities *priorities_new(void);
void priorities_free(Priorities *priorities);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Priorities, priorities_free)

// `key` is a field, a group or "default"; `sources` is a list with commas, best first.
// Returns NULL, or why they are refused.
const char *priorities_set(Priorities *priorities, const char *key, const char *sources);

// The rank of the claim's source for the claim's field: greater is better, and 0 is unlisted.
int priorities_rank(const Priorities *priorities, const Claim *claim);

// Appends a JSON object of what priorities_set accepts. Equal priorities give equal text.
void priorities_write(GString *out, const Priorities *priorities);
