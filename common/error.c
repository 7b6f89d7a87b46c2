#include "common/error.h"

GQuark error_quark(void) {
    return g_quark_from_static_string("opfeed");
}

bool error_set(GError **error, ErrorKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(error_quark(), (int)kind, format, arguments));
    va_end(arguments);
    return false;
}

bool error_is(const GError *error, ErrorKind kind) {
    return g_error_matches(error, error_quark(), (int)kind);
}
