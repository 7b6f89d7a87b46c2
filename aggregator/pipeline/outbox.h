// Dead letters or changes on their way to a topic. The records that one stands for are finished
// once Kafka has it.
#pragma once

#include "aggregator/pipeline/cache.h"
#include "aggregator/source/refusal.h"
#include "common/kafka/producer.h"

typedef struct {
    void *context;
    // Sends a copy of the message. Answer with outbox_delivered, at once or later.
    void (*send)(void *context, const Record *message, void *ticket);
} TopicPort;

typedef struct Outbox Outbox;

// All of them outlive the outbox. `retry_event` names its failures in the log.
Outbox *outbox_new(TopicPort port, const char *topic, const char *retry_event, GRand *random,
                   Log *log);

// Abandons the records that it holds.
void outbox_free(Outbox *outbox);

// Takes the record. For a part (offset_tracker.h), the letter is of the whole.
void outbox_add_dead_letter(Outbox *outbox, Record *record, const Refusal *refusal);

// Takes the change, and the records that its write carried, linked by `held`. The receipt is filed
// when they are finished.
void outbox_add_change(Outbox *outbox, Record *change, GQueue records, Receipt *receipt);

// Sends what is due.
void outbox_step(Outbox *outbox, int64_t now_ms);
void outbox_delivered(void *ticket, Delivery delivery, const char *cause, int64_t now_ms);

// The memory that it holds; 0 if it is empty.
size_t outbox_bytes(const Outbox *outbox);
