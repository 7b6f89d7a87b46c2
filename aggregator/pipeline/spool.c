#include "aggregator/pipeline/spool.h"

#include "aggregator/operation/claims_codec.h"

#include <string.h>
#include <zstd.h>

enum {
    BINS = 256,
    CHUNK_BYTES = 15 << 10,
    LEVEL = 1,
    GATHER_MS = 10000,
    QUIET_MS = 1200, // librdkafka before 2.2 rests for a second between fetches of a backlog
    FIRST_GUESS_PER_S = 1000, // of records written
    BIN_SHARE = 8,            // of the memory, which a bin's text may take when it is emptied
};

// An event is its Mark, and then its two ids and its claims, each with a zero after it.
typedef enum { MARK_HISTORY = 1, MARK_ENDS_RECORD = 2 } Mark;

typedef struct {
    GString *open;     // the latest events, or NULL
    GPtrArray *chunks; // GBytes: the earlier ones, compressed
    GQueue pins;
    size_t events, bytes, text_bytes;
} Bin;

struct Spool {
    Bin bins[BINS];
    unsigned next;
    unsigned overfull; // how many bins are
    size_t events, bytes;
    size_t most_events, most_bytes;
    int64_t empty_ms;        // when it last was
    uint64_t written_before; // that
    int64_t writing_ms;      // since then
    int64_t now_ms, grown_ms;
    ZSTD_CCtx *compressor;
};

Spool *spool_new(size_t most_bytes, guint32 first_bin) {
    Spool *spool = g_new0(Spool, 1);
    spool->most_bytes = most_bytes;
    spool->next = first_bin % BINS;
    return spool;
}

static void bin_clear(Bin *bin) {
    while (bin->pins.head)
        offset_tracker_abandon(g_queue_pop_head_link(&bin->pins)->data);
    if (!bin->open)
        return;
    g_string_free(bin->open, TRUE);
    g_ptr_array_unref(bin->chunks);
}

void spool_free(Spool *spool) {
    for (Bin *bin = spool->bins; bin < spool->bins + BINS; bin++)
        bin_clear(bin);
    ZSTD_freeCCtx(spool->compressor);
    g_free(spool);
}

static void close_chunk(Spool *spool, Bin *bin) {
    if (!spool->compressor)
        spool->compressor = ZSTD_createCCtx();
    GString *text = bin->open;
    size_t room = ZSTD_compressBound(text->len);
    g_autofree void *chunk = g_malloc(room);
    size_t size = ZSTD_compressCCtx(spool->compressor, chunk, room, text->str, text->len, LEVEL);
    g_assert(!ZSTD_isError(size));
    g_ptr_array_add(bin->chunks, g_bytes_new(chunk, size));
    bin->bytes = bin->bytes - text->len + size;
    g_string_free(text, TRUE);
    bin->open = g_string_sized_new(CHUNK_BYTES);
}

static void pin(Bin *bin, Record *record) {
    const Record *whole = offset_tracker_whole(record);
    for (const GList *held = bin->pins.tail; held; held = held->prev)
        if (offset_tracker_whole(held->data)->tracker == whole->tracker) {
            offset_tracker_finish(record);
            return;
        }
    g_queue_push_tail_link(&bin->pins, &record->held);
    bin->bytes += record->footprint;
}

static bool is_overfull(const Spool *spool, const Bin *bin) {
    return bin->text_bytes > spool->most_bytes / BIN_SHARE;
}

void spool_add(Spool *spool, Record *record, OperationKey key, const State *state, int64_t now_ms) {
    guint hash = g_str_hash(key.organization_id) * 65599 + g_str_hash(key.operation_id);
    Bin *bin = &spool->bins[hash % 65521 % BINS];
    if (!bin->open) {
        bin->open = g_string_new(NULL);
        bin->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    }
    spool->bytes -= bin->bytes;
    spool->overfull -= is_overfull(spool, bin);
    GString *text = bin->open;
    size_t start = text->len;
    g_string_append_c(text, (char)((record->is_history ? MARK_HISTORY : 0) |
                                   (offset_tracker_count_done(record) ? MARK_ENDS_RECORD : 0)));
    g_string_append_c(g_string_append(text, key.organization_id), '\0');
    g_string_append_c(g_string_append(text, key.operation_id), '\0');
    claims_encode(text, state);
    bin->bytes += g_string_append_c(text, '\0')->len - start;
    bin->text_bytes += text->len - start;
    if (text->len >= CHUNK_BYTES)
        close_chunk(spool, bin);
    pin(bin, record);
    spool->bytes += bin->bytes;
    spool->overfull += is_overfull(spool, bin);
    spool->grown_ms = now_ms;
    spool->events++;
    bin->events++;
}

static const char *take_string(const char **at) {
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

static void visit_text(Bytes text, Split *split, SpoolVisit *visit, void *context) {
    for (const char *at = text.data; at < text.data + text.size;) {
        int mark = (unsigned char)*at++;
        OperationKey key = {0};
        key.organization_id = take_string(&at);
        key.operation_id = take_string(&at);
        Bytes claims = bytes_of_string(take_string(&at));
        g_autoptr(State) state = claims_decode(claims.data, claims.size);
        g_assert(state);
        Record *part = offset_tracker_add_part(split, claims);
        part->is_history = mark & MARK_HISTORY;
        part->stands_for_record = mark & MARK_ENDS_RECORD;
        visit(context, part, key, state);
    }
}

void spool_take(Spool *spool, size_t *total, SpoolVisit *visit, void *context) {
    g_assert(spool->events > 0);
    while (!spool->bins[spool->next].open)
        spool->next = (spool->next + 1) % BINS;
    Bin bin = spool->bins[spool->next];
    spool->bins[spool->next] = (Bin){0};
    spool->next = (spool->next + 1) % BINS;
    spool->events -= bin.events;
    spool->bytes -= bin.bytes;
    spool->overfull -= is_overfull(spool, &bin);

    Split *split =
        offset_tracker_split(record_copy(&(Record){.topic = "", .kind = RECORD_SPOOLED}), total);
    split->pins = bin.pins;
    g_queue_init(&bin.pins);
    for (guint i = 0; i < bin.chunks->len; i++) {
        gsize size = 0;
        const void *chunk = g_bytes_get_data(bin.chunks->pdata[i], &size);
        size_t length = ZSTD_getFrameContentSize(chunk, size);
        g_autofree char *text = g_malloc(length);
        length = ZSTD_decompress(text, length, chunk, size);
        g_assert(!ZSTD_isError(length));
        visit_text((Bytes){text, length}, split, visit, context);
    }
    visit_text((Bytes){bin.open->str, bin.open->len}, split, visit, context);
    bin_clear(&bin);
}

bool spool_has_made(const Record *record) {
    return offset_tracker_whole(record)->kind == RECORD_SPOOLED;
}

size_t spool_events(const Spool *spool) {
    return spool->events;
}

bool spool_is_full(const Spool *spool) {
    return spool->events > 0 && (spool->overfull || spool->events >= spool->most_events ||
                                 spool->bytes >= spool->most_bytes);
}

void spool_pace(Spool *spool, uint64_t written, bool writing, int64_t now_ms) {
    if (spool->events == 0) {
        spool->empty_ms = now_ms;
        spool->written_before = written;
        spool->writing_ms = 0;
    } else if (writing) {
        spool->writing_ms += now_ms - spool->now_ms;
    }
    spool->now_ms = now_ms;
    spool->most_events = (FIRST_GUESS_PER_S + written - spool->written_before) * SPOOL_FOR_MS /
                         (uint64_t)(1000 + spool->writing_ms);
}

bool spool_is_gathering(const Spool *spool) {
    return !spool_is_full(spool) && spool->now_ms - spool->grown_ms < QUIET_MS &&
           spool->now_ms - spool->empty_ms < GATHER_MS;
}
