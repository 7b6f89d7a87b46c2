// A Kafka record, copied, so that keeping it does not pin the buffer that it was fetched in.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *data; // NULL for Kafka's null, which differs from empty
    size_t size;
} Bytes;

typedef struct {
    const char *name;
    Bytes value;
} Header;

typedef struct OffsetTracker OffsetTracker;
typedef struct Split Split;

typedef enum {
    RECORD_EVENT,
    RECORD_HOLE,   // stands for offsets that hold nothing to read, such as a transaction's marker
    RECORD_CLAIMS, // claims: a document's, for another generation, or one event's of a record
    RECORD_REMAINDER, // in the archive: a JSON array of those of a record's events that were kept
    RECORD_SPOOLED,   // stands for the records whose events are in one bin of the spool
} RecordKind;

typedef struct {
    const char *topic;
    int32_t partition;
    int64_t offset;
    int64_t timestamp_ms; // -1 if it has none
    Bytes key;
    Bytes value;
    const Header *headers;
    size_t header_count;
    RecordKind kind;
    bool is_history; // it was published as a backfill
    bool is_late;    // it had waited in Kafka for seconds, so more probably follow

    size_t footprint;       // bytes of memory, for a copy
    GList held;             // for whoever holds the record, to keep it in a queue
    OffsetTracker *tracker; // that waits for the record, or NULL
    GList unfinished;       // its place there
    int64_t since;          // the offset after the record that the tracker had before it
    Split *split;           // if it is a part of another record (offset_tracker.h)
    bool stands_for_record; // such a part counts as a record, where its split's is only a hole
} Record;

// One allocation, which owns all that the record points to. Free it with offset_tracker_finish.
Record *record_copy(const Record *record);

// The last header of that name, or NULL.
const Header *record_header(const Record *record, const char *name);

// Sets `*number`, unless that header is missing or is no whole number from -1 to `most`.
bool record_header_number(const Record *record, const char *name, int64_t most, int64_t *number);

// A new string. A null value gives "".
char *bytes_to_string(Bytes bytes);
Bytes bytes_of_string(const char *text);

// Appends a JSON member: text if the bytes are text, or else `name_base64`. Null is left out.
void bytes_write_member(GString *out, const char *name, Bytes bytes);
