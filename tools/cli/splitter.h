// Cuts a file into the texts of its events, in memory that does not grow with the file or a line.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    LAYOUT_LINES, // an event on each line
    LAYOUT_JSON,  // events, or arrays of them, laid out in any way
} Layout;

// Set the first two, and zero the rest.
typedef struct {
    FILE *file;
    Layout layout;
    size_t lines_ended;
    bool in_array; // still so at the end of a file that was cut short
} Splitter;

// False at the end of the file. A text past the size limit of an event is cut a little beyond it.
bool splitter_next(Splitter *splitter, GString *text, size_t *line);
