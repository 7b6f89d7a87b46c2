// Refused records on their way to the dead-letter topic. Each is finished once Kafka has it.
#pragma once

#include "aggregator/operation/refusal.h"
#include "aggregator/stream/producer.h"

typedef struct {
    void *context;
    // Sends a copy of the letter. Answer with outbox_delivered, at once or later.
    void (*send)(void *context, const Record *letter, void *ticket);
} LetterPort;

typedef struct Outbox Outbox;

// `topic`, `random` and `log` outlive the outbox.
Outbox *outbox_new(LetterPort port, const char *topic, GRand *random, Log *log);

// Abandons the records that it holds.
void outbox_free(Outbox *outbox);

// Takes the record.
void outbox_add(Outbox *outbox, Record *record, const Refusal *refusal);

// Sends what is due.
void outbox_step(Outbox *outbox, int64_t now_ms);
void outbox_delivered(Outbox *outbox, void *ticket, Delivery delivery, const char *cause,
                      int64_t now_ms);

// The memory that it holds; 0 if it is empty.
size_t outbox_bytes(const Outbox *outbox);
