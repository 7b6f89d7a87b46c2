#include "aggregator/pipeline/outbox.h"

#include "aggregator/pipeline/dead_letter.h"
#include "aggregator/pipeline/offset_tracker.h"
#include "common/clock.h"

#include <inttypes.h>

// Well within the producer's own queue, so that sending never waits.
enum { MOST_BYTES_SENT = 4 << 20 };

enum { OVERSIZED_RETRY_MS = 2000 };

// A message, and the records that are finished once Kafka has it.
typedef struct {
    GList link;
    Outbox *outbox;
    Record *message;
    Refusal *refusal; // for a letter that is still whole, and so could become a stub
    Receipt *receipt; // for a change
    GQueue records;
    size_t bytes;
} Entry;

struct Outbox {
    TopicPort port;
    const char *topic;
    const char *retry_event;
    GRand *random;
    Log *log;
    GQueue waiting;
    GQueue sent;
    GQueue oversized; // changes that wait apart for the limit to be raised, and hold up no other
    int64_t oversized_due_ms;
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

static void entry_free(Entry *entry, void (*release)(Record *)) {
    g_assert(entry->outbox->bytes >= entry->bytes);
    entry->outbox->bytes -= entry->bytes;
    while (entry->records.head)
        release(g_queue_pop_head_link(&entry->records)->data);
    g_free(entry->message);
    g_free(entry->refusal);
    receipt_free(entry->receipt);
    g_free(entry);
}

void outbox_free(Outbox *outbox) {
    GQueue *queues[] = {&outbox->waiting, &outbox->sent, &outbox->oversized};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        while (queues[i]->head)
            entry_free(g_queue_pop_head_link(queues[i])->data, offset_tracker_abandon);
    g_free(outbox);
}

static Entry *add(Outbox *outbox, Record *message, GQueue records) {
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){.link.data = entry,
                     .outbox = outbox,
                     .message = message,
                     .records = records,
                     .bytes = sizeof *entry + message->footprint};
    for (const GList *held = records.head; held; held = held->next)
        entry->bytes += ((const Record *)held->data)->footprint;
    outbox->bytes += entry->bytes;
    g_queue_push_tail_link(&outbox->waiting, &entry->link);
    return entry;
}

void outbox_add_dead_letter(Outbox *outbox, Record *record, const Refusal *refusal) {
    const Record *whole = offset_tracker_whole(record);
    log_write(outbox->log, LOG_WARN, "refused", "%s partition %d offset %" PRId64 ": %s: %s",
              whole->topic, whole->partition, whole->offset, refusal->member, refusal->reason);
    GQueue alone = G_QUEUE_INIT;
    g_queue_push_tail_link(&alone, &record->held);
    Record *letter =
        dead_letter_wrap(whole, outbox->topic, refusal->member, refusal->reason, DEAD_LETTER_WHOLE);
    add(outbox, letter, alone)->refusal = g_memdup2(refusal, sizeof *refusal);
}

void outbox_add_change(Outbox *outbox, Record *change, GQueue records, Receipt *receipt) {
    Entry *entry = add(outbox, change, records);
    entry->receipt = receipt;
    entry->bytes += receipt_size(receipt);
    outbox->bytes += receipt_size(receipt);
}

void outbox_step(Outbox *outbox, int64_t now_ms) {
    // One at a time, because Kafka refuses a whole batch, although some of them might fit.
    if (outbox->oversized.head && now_ms >= outbox->oversized_due_ms)
        g_queue_push_tail_link(&outbox->waiting, g_queue_pop_head_link(&outbox->oversized));
    while (outbox->waiting.head && outbox->bytes_sent < MOST_BYTES_SENT &&
           now_ms >= outbox->backoff.until_ms) {
        Entry *entry = g_queue_pop_head_link(&outbox->waiting)->data;
        g_queue_push_tail_link(&outbox->sent, &entry->link);
        outbox->bytes_sent += entry->message->footprint;
        outbox->port.send(outbox->port.context, entry->message, entry);
    }
}

static void make_stub(Entry *entry) {
    g_assert(entry->records.length == 1);
    g_autofree Refusal *refusal = g_steal_pointer(&entry->refusal);
    g_free(entry->message);
    const Record *whole = offset_tracker_whole(g_queue_peek_head(&entry->records));
    entry->message = dead_letter_wrap(whole, entry->outbox->topic, refusal->member, refusal->reason,
                                      DEAD_LETTER_STUB);
}

static void set_apart(Entry *entry, int64_t now_ms) {
    Outbox *outbox = entry->outbox;
    g_queue_push_tail_link(&outbox->oversized, &entry->link);
    outbox->oversized_due_ms = now_ms + OVERSIZED_RETRY_MS;
    g_autofree char *id = bytes_to_string(entry->message->key);
    log_write(outbox->log, LOG_ERROR, outbox->retry_event,
              "the change of %s, of %zu bytes, is too large for %s, and its events wait; raise the "
              "topic's max.message.bytes, or message.max.bytes in [rdkafka] if that is set",
              id, entry->message->value.size, outbox->topic);
}

void outbox_delivered(void *ticket, Delivery delivery, const char *cause, int64_t now_ms) {
    Entry *entry = ticket;
    Outbox *outbox = entry->outbox;
    g_queue_unlink(&outbox->sent, &entry->link);
    g_assert(outbox->bytes_sent >= entry->message->footprint);
    outbox->bytes_sent -= entry->message->footprint;
    if (delivery == DELIVERY_DONE) {
        outbox->backoff = (Backoff){0};
        g_clear_pointer(&entry->receipt, receipt_file);
        entry_free(entry, offset_tracker_finish);
        return;
    }
    if (delivery == DELIVERY_TOO_LARGE && entry->receipt) {
        set_apart(entry, now_ms);
        return;
    }
    g_queue_push_tail_link(&outbox->waiting, &entry->link);
    if (delivery == DELIVERY_TOO_LARGE && entry->refusal) {
        make_stub(entry);
    } else if (now_ms >= outbox->backoff.until_ms) {
        backoff_fail(&outbox->backoff, now_ms, outbox->random);
        log_write(outbox->log, LOG_WARN, outbox->retry_event,
                  "cannot write to %s: %s; trying again", outbox->topic, cause);
    }
}

size_t outbox_bytes(const Outbox *outbox) {
    return outbox->bytes;
}
