#include "aggregator/charter.h"

#include "aggregator/rules.h"
#include "aggregator/stream/groups.h"
#include "aggregator/stream/history.h"
#include "aggregator/stream/offsets.h"

// The first of `some` that is not among `all`, or NULL.
static const char *stranger(GStrv some, GStrv all) {
    while (*some && g_strv_contains((const char *const *)all, *some))
        some++;
    return *some;
}

bool charter_record_input(Generation *generation, const Settings *settings) {
    g_autoptr(json_object) before = generation->input;
    generation->input = rules_input(settings);
    generation->exceeds_events |=
        rules_input_narrows(before, generation->input, generation->topics);
    return !json_object_equal(before, generation->input);
}

static bool enrol(Generation *generation, History *history, const char *topic, GError **error) {
    Kafka *kafka = history_kafka(history);
    g_autoptr(Partitions) partitions =
        kafka_partitions(kafka, (const char *[]){topic, NULL}, error);
    g_autoptr(Partitions) read = partitions ? kafka_committed(kafka, partitions, error) : NULL;
    g_autoptr(Partitions) origins = read ? history_enrol(history, partitions, error) : NULL;
    if (!origins)
        return false;
    // If daemons have read the topic already, what it has lost since was the feed's too.
    for (int i = 0; i < read->cnt; i++)
        if (read->elems[i].offset >= 0)
            return true;
    offsets_write(generation->origins, origins);
    return true;
}

bool charter_enrol_topics(Generation *generation, const Settings *settings, bool *changed,
                          GError **error) {
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    *changed = stranger(topics, generation->topics) != NULL;
    g_autoptr(History) history =
        *changed ? history_new(settings, generation->name, NULL, error) : NULL;
    for (const char *topic; (topic = stranger(topics, generation->topics));) {
        if (!history || !enrol(generation, history, topic, error))
            return false;
        guint count = g_strv_length(generation->topics);
        generation->topics = g_renew(char *, generation->topics, count + 2);
        generation->topics[count] = g_strdup(topic);
        generation->topics[count + 1] = NULL;
    }
    return true;
}

bool charter_check(const Generation *live, const Settings *settings, GError **error) {
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    g_autoptr(json_object) input = rules_input(settings);
    if (stranger(topics, live->topics) || stranger(live->topics, topics)) {
        g_autofree char *theirs = g_strjoinv(",", live->topics);
        return error_set(error, ERROR_USAGE,
                         "kafka.topics is %s, but the topics of %s are %s; give the daemons' "
                         "settings, and enrol a new topic with `opfeed init`",
                         settings_text(settings, SETTING_KAFKA_TOPICS), live->name, theirs);
    }
    if (!json_object_equal(input, live->input))
        return error_set(error, ERROR_USAGE,
                         "the input settings are %s, but those of %s are %s; give the "
                         "daemons' settings, and record a change with `opfeed init`",
                         json_text(input), live->name, json_text(live->input));
    g_autoptr(Kafka) kafka = kafka_new(settings, &(KafkaRole){0}, error);
    g_auto(GStrv) read = kafka ? group_topics(kafka, live->name, error) : NULL;
    return read && (!stranger(read, topics) ||
                    error_set(error, ERROR_USAGE,
                              "daemons of %s have read %s, which is not enrolled; add it to "
                              "kafka.topics and run `opfeed init`",
                              live->name, stranger(read, topics)));
}

void charter_inherit(Generation *next, const Generation *live) {
    g_strfreev(next->topics);
    json_object_put(next->input);
    next->topics = g_strdupv(live->topics);
    next->input = json_object_get(live->input);
    next->exceeds_events = live->exceeds_events;
}

void charter_pass_on(Generation *next, const Generation *live, const Settings *settings) {
    charter_record_input(next, settings);
    g_auto(GStrv) before = next->topics;
    next->topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    next->exceeds_events |= stranger(before, next->topics) != NULL;
    if (!live)
        return;
    next->epoch = live->epoch;
    json_object_object_foreach(live->origins, topic, offsets) {
        json_object_object_add(next->origins, topic, json_object_get(offsets));
    }
}
