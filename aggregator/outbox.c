#include "aggregator/outbox.h"

#include "aggregator/stream/ledger.h"
#include "aggregator/stream/letter.h"
#include "common/clock.h"

#include <inttypes.h>

// Well within the producer's own queue, so that sending never waits.
enum { MOST_BYTES_SENT = 4 << 20 };

typedef struct {
    GList link;
    Outbox *outbox;
    Record *message;
    Refusal *refusal; // for a letter that is still whole, and so could become a stub
    GQueue records;
    size_t bytes;
} Parcel;

struct Outbox {
    TopicPort port;
    const char *topic;
    const char *retry_event;
    GRand *random;
    Log *log;
    GQueue waiting;
    GQueue sent;
    size_t bytes;
    size_t bytes_sent;
    Backoff backoff;
};

Outbox *outbox_new(TopicPort port, const char *topic, const char *retry_event, GRand *random,
                   Log *log) {
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){
        .port = port, .topic = topic, .retry_event = retry_event, .random = random, .log = log};
    return outbox;
}

static void parcel_free(Parcel *parcel, void (*release)(Record *)) {
    parcel->outbox->bytes -= parcel->bytes;
    while (parcel->records.head)
        release(g_queue_pop_head_link(&parcel->records)->data);
    g_free(parcel->message);
    g_free(parcel->refusal);
    g_free(parcel);
}

void outbox_free(Outbox *outbox) {
    while (outbox->waiting.head)
        parcel_free(g_queue_pop_head_link(&outbox->waiting)->data, ledger_abandon);
    while (outbox->sent.head)
        parcel_free(g_queue_pop_head_link(&outbox->sent)->data, ledger_abandon);
    g_free(outbox);
}

static Parcel *add(Outbox *outbox, Record *message, GQueue records) {
    Parcel *parcel = g_new(Parcel, 1);
    *parcel = (Parcel){.link.data = parcel,
                       .outbox = outbox,
                       .message = message,
                       .records = records,
                       .bytes = sizeof *parcel + message->footprint};
    for (const GList *held = records.head; held; held = held->next)
        parcel->bytes += ((const Record *)held->data)->footprint;
    outbox->bytes += parcel->bytes;
    g_queue_push_tail_link(&outbox->waiting, &parcel->link);
    return parcel;
}

void outbox_add_letter(Outbox *outbox, Record *record, const Refusal *refusal) {
    log_write(outbox->log, LOG_WARN, "refused", "%s partition %d offset %" PRId64 ": %s: %s",
              record->topic, record->partition, record->offset, refusal->member, refusal->reason);
    GQueue alone = G_QUEUE_INIT;
    g_queue_push_tail_link(&alone, &record->held);
    Record *letter =
        letter_wrap(record, outbox->topic, refusal->member, refusal->reason, LETTER_WHOLE);
    add(outbox, letter, alone)->refusal = g_memdup2(refusal, sizeof *refusal);
}

void outbox_add_change(Outbox *outbox, Record *change, GQueue records) {
    add(outbox, change, records);
}

void outbox_step(Outbox *outbox, int64_t now_ms) {
    while (outbox->waiting.head && outbox->bytes_sent < MOST_BYTES_SENT &&
           now_ms >= outbox->backoff.until_ms) {
        Parcel *parcel = g_queue_pop_head_link(&outbox->waiting)->data;
        g_queue_push_tail_link(&outbox->sent, &parcel->link);
        outbox->bytes_sent += parcel->message->footprint;
        outbox->port.send(outbox->port.context, parcel->message, parcel);
    }
}

static void make_stub(Parcel *parcel) {
    g_autofree Refusal *refusal = g_steal_pointer(&parcel->refusal);
    g_free(parcel->message);
    parcel->message = letter_wrap(g_queue_peek_head(&parcel->records), parcel->outbox->topic,
                                  refusal->member, refusal->reason, LETTER_STUB);
}

void outbox_delivered(void *ticket, Delivery delivery, const char *cause, int64_t now_ms) {
    Parcel *parcel = ticket;
    Outbox *outbox = parcel->outbox;
    g_queue_unlink(&outbox->sent, &parcel->link);
    outbox->bytes_sent -= parcel->message->footprint;
    if (delivery == DELIVERY_DONE) {
        outbox->backoff = (Backoff){0};
        parcel_free(parcel, ledger_finish);
        return;
    }
    g_queue_push_tail_link(&outbox->waiting, &parcel->link);
    if (delivery == DELIVERY_TOO_LARGE && parcel->refusal) {
        make_stub(parcel);
    } else if (now_ms >= outbox->backoff.until_ms) {
        backoff_fail(&outbox->backoff, now_ms, outbox->random);
        log_write(outbox->log, LOG_WARN, outbox->retry_event,
                  "cannot write to %s: %s; trying again", outbox->topic, cause);
    }
}

size_t outbox_bytes(const Outbox *outbox) {
    return outbox->bytes;
}
