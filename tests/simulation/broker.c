// Kafka's logs: the sources that write events to them, and the topics that daemons write.
#include "aggregator/pipeline/dead_letter.h"
#include "tests/simulation/world.h"
#include "tests/support/sample.h"

#include <string.h>

static char *make_event(World *world, const Operation *operation, bool large) {
    g_autofree char *event =
        sample_event(world->random, operation->key, operation->calm || operation->crowded);
    GString *text = g_string_new_len(event, (gssize)strlen(event) - 1);
    if (operation->crowded)
        g_string_append_printf(text, ",\"source\":\"s%d\"", world_pick(world, 60));
    if (large)
        g_string_append_printf(text, ",\"later\":\"%*s\"", PADDING, "");
    return g_string_free(g_string_append_c(text, '}'), FALSE);
}

static void append(World *world, Entry entry) {
    g_array_append_val(world->partitions[world_pick(world, PARTITIONS)].entries, entry);
}

// Returns the event's text. Unless the entry is invalid, the event counts as said.
static char *add_event(World *world, Entry *entry, bool large) {
    bool crowding = world->operations[0].crowded && world_chance(world, 70);
    Operation *operation = &world->operations[crowding ? 0 : world_pick(world, OPERATIONS)];
    char *event = make_event(world, operation, large);
    if (entry->invalid)
        return event;
    State *state = sample_state(event);
    g_autoptr(State) before = operation->said;
    operation->said = state_merge(before, state);
    entry->events[entry->count++] = (Said){operation, state};
    return event;
}

static char *add_list(World *world, Entry *entry, bool large) {
    entry->invalid = world_chance(world, 10);
    GString *list = g_string_new("[");
    for (int left = world_pick(world, MOST_EVENTS + 1); left > 0; left--) {
        g_autofree char *event = add_event(world, entry, large && left == 1);
        g_string_append_printf(list, "%s,", event);
    }
    g_string_append(list, entry->invalid ? "{\"source\":\"lacks-all-else\"}]" : "null]");
    return g_string_free(list, FALSE);
}

// In place: it gets a text and references of its own.
static Entry *copy_entry(Entry *entry) {
    entry->value = g_strdup(entry->value);
    for (int i = 0; i < entry->count; i++)
        state_ref(entry->events[i].state);
    return entry;
}

void broker_produce(World *world, bool large) {
    static const char *const junk[] = {NULL, "", "{\"a\":1}", "\xFF"};
    if (world_chance(world, 15)) {
        append(world, (Entry){.is_hole = world_chance(world, 60),
                              .value = g_strdup(junk[world_pick(world, G_N_ELEMENTS(junk))]),
                              .invalid = true});
        return;
    }
    Entry entry = {0};
    entry.value = (world->mapped ? add_list : add_event)(world, &entry, large);
    append(world, entry);
    while (world_chance(world, 15))
        append(world, *copy_entry(&entry));
}

void broker_send_all_again(World *world) {
    for (Partition *each = world->partitions; each < world->partitions + PARTITIONS; each++)
        for (guint i = 0, count = each->entries->len; i < count; i++) {
            Entry entry = g_array_index(each->entries, Entry, i);
            if (entry.invalid || entry.sent_again)
                continue;
            g_array_index(each->entries, Entry, i).sent_again = true;
            g_array_append_val(each->entries, *copy_entry(&entry));
        }
}

// As an Avro string. The schema's id changes often, so that records often have to wait for it.
static void frame(GString *value, int64_t offset) {
    char head[16] = {[4] = (char)(1 + offset / 4)};
    size_t size = 5, zigzag = 2 * value->len;
    for (; zigzag >= 0x80; zigzag >>= 7)
        head[size++] = (char)(zigzag | 0x80);
    head[size++] = (char)zigzag;
    g_string_prepend_len(value, head, (gssize)size);
}

Record *broker_fetch(const World *world, int partition, int64_t offset) {
    const Entry *entry = &g_array_index(world->partitions[partition].entries, Entry, offset);
    g_autoptr(GString) value = g_string_new(entry->value);
    if (world->mapped)
        frame(value, offset);
    Bytes bytes = entry->value ? (Bytes){value->str, value->len} : (Bytes){0};
    return record_copy(&(Record){"events", partition, offset, -1, .value = bytes});
}

static json_object *find_schema(void *world, G_GNUC_UNUSED uint32_t id, GError **error) {
    if (world_chance(world, 25))
        return tree_object("type", tree_new_string("AVRO"), "schema",
                           tree_new_string("\"string\""));
    error_set(error, ERROR_UNAVAILABLE, "the registry is away");
    return NULL;
}

SchemaPort broker_schema_port(World *world) {
    return (SchemaPort){world, find_schema};
}

static void send_message(void *context, const Record *message, void *ticket) {
    Node *node = context;
    Message *sent = g_new(Message, 1);
    *sent = (Message){node, ticket, record_copy(message)};
    g_ptr_array_add(node->world->messages, sent);
}

TopicPort broker_port(Node *node) {
    return (TopicPort){node, send_message};
}

static void store_dead_letter(World *world, Projection *projection, const Record *record) {
    g_auto(DeadLetter) letter;
    check_that(world, dead_letter_open(&letter, record), "a dead letter does not open");
    Entry *entry = &g_array_index(world->partitions[letter.original.partition].entries, Entry,
                                  letter.original.offset);
    check_dead_letter(world, projection, entry);
    entry->dead_lettered = true;
}

void broker_deliver(World *world) {
    if (world->messages->len == 0)
        return;
    guint place = (guint)world_pick(world, (int)world->messages->len);
    if (((Message *)world->messages->pdata[place])->node->frozen)
        return;
    g_autofree Message *sent = g_ptr_array_remove_index(world->messages, place);
    g_autofree Record *message = sent->message;
    Delivery delivery = DELIVERY_DONE;
    if (world->faults.broker_away || world_chance(world, world->faults.bad_reply_percent))
        delivery = world_chance(world, 20) ? DELIVERY_TOO_LARGE : DELIVERY_FAILED;
    bool is_change = g_str_equal(message->topic, settings_changes_topic(world->settings));
    if (delivery == DELIVERY_DONE || (delivery == DELIVERY_FAILED && world_chance(world, 30)))
        (is_change ? check_change : store_dead_letter)(world, sent->node->target, message);
    outbox_delivered(sent->ticket, delivery, "simulated", world->now_ms);
}

void broker_forget(World *world, const Node *node) {
    for (guint i = world->messages->len; i-- > 0;) {
        Message *sent = world->messages->pdata[i];
        if (sent->node != node)
            continue;
        g_free(sent->message);
        g_free(g_ptr_array_remove_index(world->messages, i));
    }
}
