// A seal stands for a stretch of a generation's life in which no document has lost a claim. So what
// was stored and published under a seal still is, for as long as the generation shows that seal.
#pragma once

#include "indexer/generation/generation.h"

// 0 is no seal, and vouches for nothing.
typedef int64_t Seal;

// `changes_topic` is NULL for a daemon that publishes no changes.
Seal seal_of(const Generation *generation, const char *changes_topic);
