// Which operations the last changes were of, so that a client can go on where it left off, at this
// instance or another. No I/O. A place in it is the generation and an offset for each partition.
#pragma once

#include "aggregator/stream/kafka.h"

enum { JOURNAL_LENGTH = 100000 };

typedef struct Journal Journal;

// It will be given every change from `starts` on.
Journal *journal_new(const char *generation, const Partitions *starts);
void journal_free(Journal *journal);

// Returns the document's id, which lasts for a while; NULL for a record that is no change.
const char *journal_add(Journal *journal, const Record *change);

// There are no more changes below that offset.
void journal_skip_to(Journal *journal, int32_t partition, int64_t offset);

bool journal_has_reached(const Journal *journal, const Partitions *ends);

// Appends where it is now.
void journal_write_place(GString *out, const Journal *journal);

// These give a new array with the id of each of the organization's documents that has changed since
// then, once. The first gives NULL if it cannot know.
GPtrArray *journal_since_place(const Journal *journal, const char *organization_id,
                               const char *place);
GPtrArray *journal_since_time(const Journal *journal, const char *organization_id, int64_t time_ms);
