// The switch, wired to the real servers.
#pragma once

#include "tools/replay/loader.h"

typedef struct {
    const Settings *settings;
    Log *log;
    const char *live_name; // the generation that is to be replaced; NULL for none
    const Generation *next;
    Loader *loader; // that has caught up with `chronicle`
    Chronicle *chronicle;
} Promotion;

// Makes the next generation live, unless the live one is no longer the one that was named.
bool promotion_run(const Promotion *promotion, GError **error);
