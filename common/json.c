#include "common/json.h"

#include <limits.h>

json_object *json_parse(const char *text, size_t size) {
    if (size > INT_MAX)
        return NULL;
    json_tokener *tokener = json_tokener_new();
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    g_autoptr(json_object) value = json_tokener_parse_ex(tokener, text, (int)size);
    bool whole = json_tokener_get_parse_end(tokener) == size;
    json_tokener_free(tokener);
    bool container =
        json_object_is_type(value, json_type_object) || json_object_is_type(value, json_type_array);
    return whole && container ? g_steal_pointer(&value) : NULL;
}

const char *json_text(json_object *value) {
    return json_object_to_json_string_ext(value,
                                          JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

json_object *json_member(json_object *object, const char *name) {
    return json_object_object_get(object, name);
}

json_object *json_path(json_object *object, ...) {
    va_list names;
    va_start(names, object);
    for (const char *name; (name = va_arg(names, const char *));)
        object = json_member(object, name);
    va_end(names);
    return object;
}

size_t json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

const char *json_string(json_object *value) {
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

int64_t json_integer(json_object *value, int64_t fallback) {
    bool fits =
        json_object_is_type(value, json_type_int) && json_object_get_uint64(value) <= INT64_MAX;
    return fits ? json_object_get_int64(value) : fallback;
}

bool json_is_boolean(json_object *value, bool expected) {
    return json_object_is_type(value, json_type_boolean) &&
           (bool)json_object_get_boolean(value) == expected;
}

void json_write_string(GString *out, const char *text) {
    g_string_append_c(out, '"');
    for (;; text++) {
        const char *plain = text;
        while ((unsigned char)*text >= ' ' && *text != '"' && *text != '\\')
            text++;
        g_string_append_len(out, plain, text - plain);
        if (*text == '\0')
            break;
        if (*text == '"' || *text == '\\')
            g_string_append_c(g_string_append_c(out, '\\'), *text);
        else
            g_string_append_printf(out, "\\u%04x", (unsigned)*text);
    }
    g_string_append_c(out, '"');
}

void json_write_integer(GString *out, int64_t number) {
    char digits[sizeof "-9223372036854775808"];
    char *end = digits + sizeof digits;
    char *start = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--start = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--start = '-';
    g_string_append_len(out, start, end - start);
}

void json_write_comma(GString *out) {
    char last = out->str[out->len - 1];
    if (last != '{' && last != '[')
        g_string_append_c(out, ',');
}

void json_write_name(GString *out, const char *name) {
    json_write_comma(out);
    json_write_string(out, name);
    g_string_append_c(out, ':');
}

void json_write_member(GString *out, const char *name, const char *text) {
    json_write_name(out, name);
    json_write_string(out, text);
}
