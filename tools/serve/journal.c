#include "tools/serve/journal.h"

#include "aggregator/lookup.h"
#include "common/json.h"

#include <string.h>

typedef struct {
    char *id;
    guint organization; // its hash, to pass over most notices without following a pointer
    int32_t partition;
    int64_t offset;
    int64_t time_ms;
} Notice;

// The journal has each change of a partition from `first` up to `next`.
typedef struct {
    int64_t first, next;
} Reach;

struct Journal {
    char *generation;
    Notice *notices; // a ring
    size_t added;
    int partitions;
    Reach reaches[];
};

Journal *journal_new(const char *generation, const Partitions *starts) {
    Journal *journal = g_malloc(sizeof(Journal) + (size_t)starts->cnt * sizeof(Reach));
    *journal = (Journal){.generation = g_strdup(strrchr(generation, '-') + 1),
                         .notices = g_new0(Notice, JOURNAL_LENGTH),
                         .partitions = starts->cnt};
    for (int i = 0; i < starts->cnt; i++)
        journal->reaches[i] = (Reach){starts->elems[i].offset, starts->elems[i].offset};
    return journal;
}

void journal_free(Journal *journal) {
    for (size_t i = 0; i < JOURNAL_LENGTH; i++)
        g_free(journal->notices[i].id);
    g_free(journal->notices);
    g_free(journal->generation);
    g_free(journal);
}

const char *journal_add(Journal *journal, const Record *change) {
    journal_skip_to(journal, change->partition, change->offset + 1);
    g_autofree char *id = bytes_to_string(change->key);
    g_auto(GStrv) ids = g_utf8_validate(id, -1, NULL) ? lookup_split_id(id) : NULL;
    if (!ids)
        return NULL;
    Notice *notice = &journal->notices[journal->added++ % JOURNAL_LENGTH];
    if (notice->id)
        journal->reaches[notice->partition].first = notice->offset + 1;
    g_free(notice->id);
    *notice = (Notice){g_steal_pointer(&id), g_str_hash(ids[0]), change->partition, change->offset,
                       change->timestamp_ms};
    return notice->id;
}

void journal_skip_to(Journal *journal, int32_t partition, int64_t offset) {
    journal->reaches[partition].next = MAX(journal->reaches[partition].next, offset);
}

bool journal_has_reached(const Journal *journal, const Partitions *ends) {
    for (int i = 0; i < journal->partitions; i++)
        if (journal->reaches[i].next < ends->elems[i].offset)
            return false;
    return true;
}

void journal_write_place(GString *out, const Journal *journal) {
    g_string_append(out, journal->generation);
    for (int i = 0; i < journal->partitions; i++)
        json_write_integer(g_string_append_c(out, '.'), journal->reaches[i].next);
}

// `offsets` may be NULL.
static GPtrArray *collect(const Journal *journal, const char *organization_id,
                          const int64_t *offsets, int64_t time_ms) {
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *start = g_strconcat(organization_id, "~", NULL);
    guint hash = g_str_hash(organization_id);
    for (size_t i = 0; i < MIN(journal->added, JOURNAL_LENGTH); i++) {
        const Notice *notice = &journal->notices[i];
        if (notice->organization == hash && notice->time_ms >= time_ms &&
            (!offsets || notice->offset >= offsets[notice->partition]) &&
            g_str_has_prefix(notice->id, start) && g_hash_table_add(seen, notice->id))
            g_ptr_array_add(ids, g_strdup(notice->id));
    }
    return ids;
}

GPtrArray *journal_since_place(const Journal *journal, const char *organization_id,
                               const char *place) {
    g_auto(GStrv) parts = g_strsplit(place, ".", -1);
    g_autofree int64_t *offsets = g_new(int64_t, journal->partitions);
    if (g_strv_length(parts) != (guint)journal->partitions + 1 ||
        !g_str_equal(parts[0], journal->generation))
        return NULL;
    for (int i = 0; i < journal->partitions; i++)
        if (!g_ascii_string_to_signed(parts[i + 1], 10, journal->reaches[i].first,
                                      journal->reaches[i].next, &offsets[i], NULL))
            return NULL;
    return collect(journal, organization_id, offsets, INT64_MIN);
}

GPtrArray *journal_since_time(const Journal *journal, const char *organization_id,
                              int64_t time_ms) {
    return collect(journal, organization_id, NULL, time_ms);
}
