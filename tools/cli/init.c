#include "aggregator/charter.h"
#include "aggregator/rules.h"
#include "aggregator/stream/topics.h"
#include "indexer/aliases.h"
#include "indexer/provision.h"
#include "indexer/templates.h"
#include "tools/cli/command.h"

static bool create_topic(Kafka *kafka, const TopicPlan *plan, GError **error) {
    bool created = false;
    if (!topic_create(kafka, plan, &created, error))
        return false;
    printf(created ? "Created the topic %s.\n" : "The topic %s exists.\n", plan->name);
    return true;
}

static bool create_topics(const Settings *settings, GError **error) {
    g_autoptr(Kafka) kafka = kafka_new(settings, &(KafkaRole){0}, error);
    int brokers = kafka ? kafka_count_brokers(kafka, error) : 0;
    if (!brokers)
        return false;
    int replication = (int)settings_integer(settings, SETTING_KAFKA_REPLICATION);
    replication = replication ? replication : MIN(brokers, 3);
    const char *in_sync = replication >= 3 ? "2" : "1";

    const char *const for_events[] = {"message.timestamp.type",
                                      "LogAppendTime",
                                      "cleanup.policy",
                                      "delete",
                                      "min.insync.replicas",
                                      in_sync,
                                      NULL};
    int partitions = (int)settings_integer(settings, SETTING_KAFKA_PARTITIONS);
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    for (char **topic = topics; *topic; topic++)
        if (!create_topic(kafka, &(TopicPlan){*topic, partitions, replication, for_events}, error))
            return false;
    const char *const for_changes[] = {"max.message.bytes",
                                       "2097152",
                                       "cleanup.policy",
                                       "delete",
                                       "min.insync.replicas",
                                       in_sync,
                                       NULL};
    const char *changes = settings_changes_topic(settings);
    if (changes &&
        !create_topic(kafka, &(TopicPlan){changes, partitions, replication, for_changes}, error))
        return false;
    // A letter is larger than its record, and waits for a person however long that takes.
    const char *const for_letters[] = {"max.message.bytes",
                                       "2097152",
                                       "retention.ms",
                                       "-1",
                                       "cleanup.policy",
                                       "delete",
                                       "min.insync.replicas",
                                       in_sync,
                                       NULL};
    return create_topic(kafka,
                        &(TopicPlan){settings_text(settings, SETTING_KAFKA_DEAD_TOPIC), 1,
                                     replication, for_letters},
                        error);
}

static bool keep_generation(const Settings *settings, Elastic *elastic, Generation *live,
                            GError **error) {
    g_autofree char *missing = aliases_find_missing(live);
    if (missing)
        return error_set(error, ERROR_FAILED,
                         "the live generation lacks the %s, and init never remakes a part, which "
                         "would hide lost payments; see `opfeed replay --help`",
                         missing);
    bool new_input = charter_record_input(live, settings), new_topics = false;
    if (!charter_enrol_topics(live, settings, &new_topics, error) ||
        ((new_input || new_topics) && !catalog_store(elastic, live, error)))
        return false;
    if (new_input)
        puts("Recorded the changed time zone, aliases or allowed sources.");
    printf("The generation %s exists, with %u indices.\n", live->name, live->count);
    if (settings_origin(settings, SETTING_INDEX_COUNT) != FROM_DEFAULT &&
        settings_integer(settings, SETTING_INDEX_COUNT) != live->count)
        tell("warning: it keeps the number of indices that it was made with; see `opfeed replay "
             "--help`");
    if (rules_priorities_differ(settings, live))
        tell("warning: it keeps the priorities that it was made with; see `opfeed replay --help`");
    return true;
}

static bool create_generation(const Settings *settings, Elastic *elastic, json_object *analysis,
                              GError **error) {
    g_autoptr(json_object) priorities = rules_priorities_json(settings);
    const char *prefix = settings_text(settings, SETTING_PREFIX);
    g_autoptr(Generation) generation = generation_plan(
        prefix, (unsigned)settings_integer(settings, SETTING_INDEX_COUNT), json_text(priorities));
    generation->complete = true;
    charter_record_input(generation, settings);
    if (!charter_enrol_topics(generation, settings, &(bool){false}, error))
        return false;
    if (provision_first(elastic, settings, analysis, generation, error)) {
        printf("Created the generation %s, with %u indices.\n", generation->name,
               generation->count);
        return true;
    }
    g_autoptr(Generation) rival =
        elastic_status(elastic) ? catalog_find_live(elastic, prefix, NULL) : NULL;
    if (rival) // another init was quicker
        g_clear_error(error);
    return rival && keep_generation(settings, elastic, rival, error);
}

// Only direct readers use the templates, so an engine that will not store them can still serve.
static void store_templates(const Settings *settings, Elastic *elastic) {
    g_autoptr(GError) error = NULL;
    if (!templates_store(elastic, settings_text(settings, SETTING_PREFIX), &error))
        tell("warning: the search templates for direct readers were not stored: %s",
             error->message);
}

static ExitStatus run(const Call *call, GError **error) {
    const Settings *settings = call->settings;
    g_autoptr(json_object) analysis = provision_read_analysis(settings, error);
    if (!analysis)
        return EXIT_USAGE;
    g_autoptr(Elastic) elastic = elastic_new(settings);
    g_autoptr(Generation) live =
        catalog_find_live(elastic, settings_text(settings, SETTING_PREFIX), error);
    if (!live && (elastic_status(elastic) != 404 || !error_is(*error, ERROR_FAILED)))
        return EXIT_UNFINISHED;
    g_clear_error(error);
    bool done = create_topics(settings, error) &&
                (live ? keep_generation(settings, elastic, live, error)
                      : create_generation(settings, elastic, analysis, error));
    if (done)
        store_templates(settings, elastic);
    return done ? EXIT_DONE : EXIT_UNFINISHED;
}

const Command init_command = {
    .name = "init",
    .summary =
        "Create the topics and the first generation of indices.\n"
        "It is safe to repeat, and is repeated after changing kafka.topics, input.timezone,\n"
        "aliases or allowed sources.",
    .examples = "  opfeed init\n"
                "  opfeed init --indices 32 --index-replicas 2 --kafka-partitions 24",
    .options =
        (const Option[]){
            {"indices", "N", "How many indices, from 1 to 256 (default 8)", "index.count"}, {0}},
    .run = run,
};
