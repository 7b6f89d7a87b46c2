#include "tools/replay/track.h"

#include <inttypes.h>

Track *track_new(const char *topic, int32_t partition, int64_t start, int64_t origin) {
    Track *track = g_new(Track, 1);
    *track = (Track){g_strdup(topic), partition, ledger_new(start), origin,
                     .segments = g_array_new(FALSE, FALSE, sizeof(Span))};
    return track;
}

void track_free(Track *track) {
    g_array_unref(track->segments);
    ledger_free(track->ledger);
    g_free(track->topic);
    g_free(track);
}

// How many of the segments begin at `position` or before it.
static guint count_begun(const GArray *segments, int64_t position) {
    guint low = 0;
    for (guint high = segments->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(segments, Span, middle).first <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Stretch track_stretch_at(const Track *track, int64_t position) {
    const GArray *segments = track->segments;
    guint begun = count_begun(segments, position);
    for (guint i = begun; i-- > 0;)
        if (g_array_index(segments, Span, i).end > position)
            return (Stretch){STRETCH_SEGMENT, g_array_index(segments, Span, i)};

    bool more = begun < segments->len;
    Span hole = {track->topic, track->partition, position,
                 more ? MIN(g_array_index(segments, Span, begun).first, track->first)
                      : track->first};
    if (position >= track->origin)
        return (Stretch){begun > 0 && more ? STRETCH_REMOVED : STRETCH_MISSING, hole};
    hole.end = MIN(hole.end, track->origin);
    return (Stretch){STRETCH_EXCUSED, hole};
}

char *track_describe(Stretch stretch) {
    Span span = stretch.span;
    return g_strdup_printf("%s partition %d offsets %" PRId64 " to %" PRId64 "%s", span.topic,
                           span.partition, span.first, span.end - 1,
                           stretch.kind == STRETCH_REMOVED ? " (the archive lacks their segment)"
                                                           : "");
}
