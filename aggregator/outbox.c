#include "aggregator/outbox.h"

#include "aggregator/stream/ledger.h"
#include "aggregator/stream/letter.h"
#include "common/clock.h"

#include <inttypes.h>

// Well within the producer's own queue, so that sending never waits.
enum { MOST_BYTES_SENT = 4 << 20 };

typedef struct {
    GList link;
    Record *record;
    Refusal refusal;
    LetterForm form;
} Parcel;

struct Outbox {
    LetterPort port;
    const char *topic;
    GRand *random;
    Log *log;
    GQueue waiting;
    GQueue sent;
    size_t bytes;
    size_t bytes_sent;
    Backoff backoff;
};

static size_t parcel_size(const Parcel *parcel) {
    return sizeof *parcel + parcel->record->footprint;
}

Outbox *outbox_new(LetterPort port, const char *topic, GRand *random, Log *log) {
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){.port = port, .topic = topic, .random = random, .log = log};
    return outbox;
}

static void abandon_all(GQueue *parcels) {
    for (GList *link; (link = g_queue_pop_head_link(parcels));) {
        Parcel *parcel = link->data;
        ledger_abandon(parcel->record);
        g_free(parcel);
    }
}

void outbox_free(Outbox *outbox) {
    abandon_all(&outbox->waiting);
    abandon_all(&outbox->sent);
    g_free(outbox);
}

void outbox_add(Outbox *outbox, Record *record, const Refusal *refusal) {
    log_write(outbox->log, LOG_WARN, "refused", "%s partition %d offset %" PRId64 ": %s: %s",
              record->topic, record->partition, record->offset, refusal->member, refusal->reason);
    Parcel *parcel = g_new(Parcel, 1);
    *parcel = (Parcel){.link.data = parcel, .record = record, .refusal = *refusal};
    g_queue_push_tail_link(&outbox->waiting, &parcel->link);
    outbox->bytes += parcel_size(parcel);
}

void outbox_step(Outbox *outbox, int64_t now_ms) {
    while (outbox->waiting.head && outbox->bytes_sent < MOST_BYTES_SENT &&
           now_ms >= outbox->backoff.until_ms) {
        Parcel *parcel = g_queue_pop_head_link(&outbox->waiting)->data;
        g_queue_push_tail_link(&outbox->sent, &parcel->link);
        outbox->bytes_sent += parcel_size(parcel);
        g_autofree Record *letter =
            letter_wrap(parcel->record, outbox->topic, parcel->refusal.member,
                        parcel->refusal.reason, parcel->form);
        outbox->port.send(outbox->port.context, letter, parcel);
    }
}

void outbox_delivered(Outbox *outbox, void *ticket, Delivery delivery, const char *cause,
                      int64_t now_ms) {
    Parcel *parcel = ticket;
    g_queue_unlink(&outbox->sent, &parcel->link);
    outbox->bytes_sent -= parcel_size(parcel);
    if (delivery == DELIVERY_DONE) {
        outbox->backoff = (Backoff){0};
        outbox->bytes -= parcel_size(parcel);
        ledger_finish(parcel->record);
        g_free(parcel);
        return;
    }
    g_queue_push_tail_link(&outbox->waiting, &parcel->link);
    if (delivery == DELIVERY_TOO_LARGE && parcel->form == LETTER_WHOLE) {
        parcel->form = LETTER_STUB;
    } else if (now_ms >= outbox->backoff.until_ms) {
        backoff_fail(&outbox->backoff, now_ms, outbox->random);
        log_write(outbox->log, LOG_WARN, "dead_letter_retry",
                  "cannot write to %s: %s; trying again", outbox->topic, cause);
    }
}

size_t outbox_bytes(const Outbox *outbox) {
    return outbox->bytes;
}
