#include "common/ini.h"

#include <string.h>

static bool parses(GKeyFile *file, const char *text) {
    g_autofree char *whole = g_strconcat("[" INI_TOP_SECTION "]\n", text, NULL);
    return g_key_file_load_from_data(file, whole, (gsize)-1, G_KEY_FILE_KEEP_TRANSLATIONS, NULL);
}

char *ini_read_text(const char *path, const char *setting, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(path, &text, &size, &cause)) {
        error_set(error, ERROR_USAGE, "%s; check %s", cause->message, setting);
        return NULL;
    }
    if (!g_utf8_validate_len(text, size, NULL)) {
        error_set(error, ERROR_USAGE, "%s: not UTF-8 text; save it as UTF-8", path);
        return NULL;
    }
    return g_strdup(text + (g_str_has_prefix(text, "\uFEFF") ? 3 : 0));
}

GKeyFile *ini_load(const char *path, GError **error) {
    g_autofree char *text = ini_read_text(path, "--config", error);
    if (!text)
        return NULL;
    // Each line is tried alone, because GKeyFile's errors have no number and could quote a secret.
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        if (*g_strstrip(lines[i]) == ';')
            *lines[i] = '#';
        if (!parses(file, lines[i])) {
            error_set(error, ERROR_USAGE, "%s:%zu: expected [section], key = value, or a comment",
                      path, i + 1);
            return NULL;
        }
    }
    g_autofree char *clean = g_strjoinv("\n", lines);
    parses(file, clean);
    return g_steal_pointer(&file);
}
