#include "tools/cli/splitter.h"

#include "aggregator/operation/strict.h"

#define MARK "\uFEFF"

static int next_byte(Splitter *splitter) {
    int byte = getc_unlocked(splitter->file);
    splitter->lines_ended += byte == '\n';
    return byte;
}

static bool is_blank(int byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

// Blanks past the limit are dropped, so that a line end cannot make an event too large.
static void keep(GString *text, int byte) {
    if (text->len < EVENT_SIZE_LIMIT + (is_blank(byte) ? 0 : 1))
        g_string_append_c(text, (char)byte);
}

// Whether the byte lies between events. Files that were joined have a byte-order mark each.
static bool skips(Splitter *splitter, GString *text, int byte) {
    if (text->len == 2 && g_str_has_prefix(MARK, text->str) && (char)byte == MARK[2]) {
        g_string_truncate(text, 0);
        return true;
    }
    if (text->len > 0 || splitter->layout == LAYOUT_LINES)
        return text->len == 0 && is_blank(byte);
    if (byte != (splitter->in_array ? ']' : '['))
        return is_blank(byte) || byte == ',';
    splitter->in_array = !splitter->in_array;
    return true;
}

// Just enough of JSON to find where a value ends. The event reader judges the rest.
typedef struct {
    size_t depth;
    bool in_string;
    bool escaped;
} Nesting;

typedef enum { GOES_ON, ENDS_WITH, ENDS_BEFORE } Ending;

static Ending follow(Nesting *nesting, int byte, bool first) {
    if (nesting->in_string && byte != '\n') {
        nesting->in_string = nesting->escaped || byte != '"';
        nesting->escaped = !nesting->escaped && byte == '\\';
        return GOES_ON;
    }
    nesting->in_string = byte == '"';
    if (nesting->depth == 0 && !first &&
        (byte == ',' || byte == ']' || byte == '{' || byte == '\n'))
        return ENDS_BEFORE;
    if (byte == '{' || byte == '[')
        nesting->depth++;
    else if ((byte == '}' || byte == ']') && nesting->depth > 0 && --nesting->depth == 0)
        return ENDS_WITH;
    return GOES_ON;
}

bool splitter_next(Splitter *splitter, GString *text, size_t *line) {
    g_string_truncate(text, 0);
    Nesting nesting = {0};
    Ending ending = GOES_ON;
    for (int byte; ending == GOES_ON && (byte = next_byte(splitter)) != EOF;) {
        if (text->len <= 2 && skips(splitter, text, byte))
            continue;
        if (text->len == 0)
            *line = splitter->lines_ended + 1;
        if (splitter->layout == LAYOUT_JSON)
            ending = follow(&nesting, byte, text->len == 0);
        else if (byte == '\n')
            ending = ENDS_BEFORE;
        if (ending != ENDS_BEFORE)
            keep(text, byte);
        else if (byte != '\n')
            ungetc(byte, splitter->file);
    }
    while (text->len > 0 && is_blank(text->str[text->len - 1]))
        g_string_truncate(text, text->len - 1);
    return text->len > 0;
}
