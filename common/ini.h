// An INI file, as GKeyFile reads it, with `;` comments and keys above the first section allowed.
#pragma once

#include "common/error.h"

// The section of the keys that stand above the first heading.
#define INI_TOP_SECTION "opfeed"

GKeyFile *ini_load(const char *path, GError **error);

// A UTF-8 file's text, without a byte-order mark. `setting` is where its path came from.
char *ini_read_text(const char *path, const char *setting, GError **error);
