// Why a command could not do its job. A message says what failed, where, and what to try.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    ERROR_USAGE,       // a wrong flag, setting or file name
    ERROR_UNAVAILABLE, // a server is away or unwilling; the same call may work later
    ERROR_FAILED,      // waiting will not help
} ErrorKind;

GQuark error_quark(void);

// Always returns false, so that a caller can `return error_set(...)`.
bool error_set(GError **error, ErrorKind kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

bool error_is(const GError *error, ErrorKind kind);
