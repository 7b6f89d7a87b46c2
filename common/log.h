// The daemon's log: one logfmt line for each entry, at a limited rate for each kind of event.
// Any thread may write. Messages hold ids and causes, never names, purposes or secrets.
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct Log Log;

typedef enum { LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;

Log *log_new(FILE *stream);
void log_free(Log *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Log, log_free)

// `event` is a string literal that names the kind of entry. A NULL log discards everything.
void log_write(Log *log, LogLevel level, const char *event, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
