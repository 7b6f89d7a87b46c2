// An INI file, as GKeyFile reads it, with `;` comments and keys above the first section allowed.
#pragma once

#include "common/error.h"

// The section of the keys that stand above the first heading.
#define INI_TOP_SECTION "opfeed"

GKeyFile *ini_load(const char *path, GError **error);
