#include "aggregator/stream/producer.h"
#include "tools/cli/event_files.h"

typedef struct {
    Producer *producer;
    const char *topic;
    size_t delivered;
    const char *failure; // the first
} Publishing;

static void on_delivery(void *context, G_GNUC_UNUSED void *ticket, Delivery delivery,
                        const char *cause) {
    Publishing *publishing = context;
    if (delivery == DELIVERY_DONE)
        publishing->delivered++;
    else if (!publishing->failure)
        publishing->failure = cause;
}

static EventOutcome send_event(void *context, const Event *event, const GString *text,
                               G_GNUC_UNUSED Refusal *refusal) {
    Publishing *publishing = context;
    Record record = {.topic = publishing->topic,
                     .key = bytes_of_string(event->key.operation_id),
                     .value = {text->str, text->len}};
    producer_send(publishing->producer, &record, NULL);
    producer_poll(publishing->producer);
    return publishing->failure ? EVENT_STOP : EVENT_TAKEN;
}

static ExitStatus run(const Call *call, GError **error) {
    g_auto(GStrv) topics = settings_list(call->settings, SETTING_KAFKA_TOPICS);
    g_autofree char *patience_ms =
        g_strdup_printf("%d", 3 * (int)settings_integer(call->settings, SETTING_KAFKA_TIMEOUT_MS));
    const char *const properties[] = {"compression.type",   "lz4",       "linger.ms", "20",
                                      "message.timeout.ms", patience_ms, NULL};
    Publishing publishing = {.topic = topics[0]};
    g_autoptr(Producer) producer = publishing.producer = producer_new(
        call->settings, &(ProducerRole){properties, NULL, on_delivery, &publishing}, error);
    g_autoptr(Partitions) partitions =
        producer ? kafka_partitions(producer_kafka(producer),
                                    (const char *[]){publishing.topic, NULL}, error)
                 : NULL;
    if (!partitions)
        return EXIT_UNFINISHED;

    EventCounts counts;
    bool read =
        event_files_read(call->settings, call->arguments, send_event, &publishing, &counts, error);
    producer_flush(producer);
    if (read && publishing.failure)
        error_set(error, ERROR_UNAVAILABLE,
                  "Kafka took %zu events for %s, then failed: %s; publish them all again, as "
                  "repeats do no harm",
                  publishing.delivered, publishing.topic, publishing.failure);
    else if (read)
        printf("%zu published to %s, %zu refused\n", publishing.delivered, publishing.topic,
               counts.refused);
    return counts.refused ? EXIT_REFUSED : EXIT_DONE;
}

const Command publish_command = {
    .name = "publish",
    .arguments = "[FILE...]",
    .summary = "Send the valid events of files to Kafka.\n"
               "They go to the first of kafka.topics, each keyed by its operation id.",
    .examples = "  opfeed publish events.jsonl\n"
                "  opfeed generate --operations 10000 | opfeed publish",
    .run = run,
};
