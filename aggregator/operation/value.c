#include "aggregator/operation/value.h"

#include "aggregator/operation/moment.h"
#include "aggregator/operation/money.h"

#include <string.h>

#define BLANKS " \t\r\n"

bool value_is_absent(json_object *value) {
    const char *text = json_string(value);
    return !value || (text && text[strspn(text, BLANKS)] == '\0');
}

// NULL unless the value is a string.
static const char *trimmed(const ValueReader *reader, json_object *value) {
    const char *text = json_string(value);
    if (!text)
        return NULL;
    const char *end = text + json_object_get_string_len(value);
    text += strspn(text, BLANKS);
    while (end > text && strchr(BLANKS, end[-1]))
        end--;
    return *end ? g_string_chunk_insert_len(reader->strings, text, end - text) : text;
}

const char *value_read_string(const ValueReader *reader, json_object *value, const char **text) {
    *text = json_integer(value, -1) >= 0 ? json_object_get_string(value) : trimmed(reader, value);
    if (*text)
        return NULL;
    if (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double))
        return "is a number that cannot be read as text; send it as a string";
    return "must be text";
}

const char *value_read_text(const ValueReader *reader, json_object *value, FieldType type,
                            const char **text) {
    const char *reason = value_read_string(reader, value, text);
    size_t limit = type == TYPE_LONG_TEXT ? LONG_TEXT_LIMIT : TEXT_LIMIT;
    if (reason || strlen(*text) <= limit || (size_t)g_utf8_strlen(*text, -1) <= limit)
        return reason;
    return type == TYPE_LONG_TEXT ? "is longer than 4,000 characters"
                                  : "is longer than 512 characters";
}

const char *value_read_token(const ValueReader *reader, json_object *value, const char **token) {
    const char *text = trimmed(reader, value);
    char lower[TOKEN_LIMIT + 1];
    if (!text || !field_read_token(text, lower))
        return "must be a string of 1 to 64 of a-z 0-9 _ . -";
    *token = g_string_chunk_insert(reader->strings, lower);
    return NULL;
}

const char *value_read_boolean(json_object *value, bool *truth) {
    *truth = json_is_boolean(value, true);
    return *truth || json_is_boolean(value, false) ? NULL : "must be true or false";
}

const char *value_read_version(const ValueReader *reader, json_object *value, int64_t *version) {
    const char *digits = trimmed(reader, value);
    *version = json_integer(value, -1);
    if (digits && g_ascii_isdigit(*digits))
        g_ascii_string_to_signed(digits, 10, 0, INT64_MAX, version, NULL);
    return *version >= 0 ? NULL : "must be a whole number from 0 to 2^63-1";
}

const char *value_read_time(const ValueReader *reader, json_object *value, int64_t *us) {
    const char *text = trimmed(reader, value);
    if (text)
        return moment_parse(text, dialect_zone(reader->dialect), us);
    if (!json_object_is_type(value, json_type_int))
        return "must be an RFC 3339 time, or whole milliseconds since 1970";
    int64_t ms = json_integer(value, -1);
    if (!moment_in_range(ms))
        return "is not in the years 1990 to 2099; a number counts milliseconds since 1970";
    *us = ms * 1000;
    return NULL;
}

// The value in our spelling, or "" if it is not text.
static const char *translated(const ValueReader *reader, json_object *value, AliasKind kind) {
    const char *text = NULL;
    return value_read_string(reader, value, &text) ? ""
                                                   : dialect_translate(reader->dialect, kind, text);
}

const char *value_read_status(const ValueReader *reader, json_object *value, Status *status) {
    return status_find(translated(reader, value, ALIAS_STATUS), status) ? NULL
                                                                        : "must be " STATUS_NAMES;
}

const char *value_read_direction(const ValueReader *reader, json_object *value, const char **text) {
    *text = direction_find(translated(reader, value, ALIAS_DIRECTION));
    return *text ? NULL : "must be debit or credit";
}

const char *value_read_scaled(const ValueReader *reader, json_object *value, int64_t *scaled) {
    // json-c keeps the text of a decimal, so it is never read from the double.
    if (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double))
        return money_parse(json_object_get_string(value), scaled);
    const char *text = trimmed(reader, value);
    return text ? money_parse(text, scaled) : "must be a number or a string";
}

const char *value_read_currency(const ValueReader *reader, json_object *value, const char **text) {
    char currency[4];
    if (!money_read_currency(translated(reader, value, ALIAS_CURRENCY), currency))
        return "must be three letters, such as RUB";
    *text = g_string_chunk_insert(reader->strings, currency);
    return NULL;
}
