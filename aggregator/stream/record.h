// A Kafka record, copied, so that keeping it does not pin the buffer that it was fetched in.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const char *data; // NULL for Kafka's null, which differs from empty
    size_t size;
} Bytes;

typedef struct {
    const char *name;
    Bytes value;
} Header;

typedef struct Ledger Ledger;

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms; // -1 if it has none
    Bytes key;
    Bytes value;
    const Header *headers;
    size_t header_count;

    size_t footprint; // bytes of memory, for a copy
    GList held;       // for whoever holds the record, to keep it in a queue
    Ledger *ledger;   // the ledger that waits for the record, or NULL
    GList unfinished; // its place there
} Record;

// One allocation, which owns all that the record points to. Free it with ledger_finish.
Record *record_copy(const Record *record);

// The last header of that name, or NULL.
const Header *record_header(const Record *record, const char *name);

// A new string. A null value gives "".
char *bytes_to_string(Bytes bytes);
Bytes bytes_of_string(const char *text);
