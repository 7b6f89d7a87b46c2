#include "aggregator/stream/history.h"
#include "indexer/generation.h"
#include "tools/cli/command.h"

static ExitStatus run(const Call *call, GError **error) {
    const Settings *settings = call->settings;
    int verb = call_verb(call, (const char *[]){"list", "accept", NULL}, error);
    if (verb < 0)
        return EXIT_USAGE;
    bool accept = verb == 1;
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    g_autoptr(Elastic) elastic = elastic_new(settings);
    g_autoptr(Generation) live =
        generation_find_live(elastic, settings_text(settings, SETTING_PREFIX), error);
    g_autoptr(History) history =
        live ? history_new(settings, live->name, (const char *const *)live->topics, error) : NULL;
    g_autoptr(Partitions) partitions =
        history ? kafka_partitions(history_kafka(history), (const char *const *)topics, error)
                : NULL;
    g_autoptr(GArray) standings =
        partitions ? history_survey(history, partitions, SURVEY_EDGES, error) : NULL;
    if (!standings || (accept && !history_accept(history, standings, error)))
        return EXIT_UNFINISHED;

    size_t count = 0;
    for (guint i = 0; i < standings->len; i++) {
        const Standing *standing = &g_array_index(standings, Standing, i);
        g_autofree char *gap = standing->gap ? history_describe_gap(standing) : NULL;
        if (gap)
            printf("%s%s\n", accept ? "accepted the " : "", gap);
        count += gap != NULL;
    }
    if (count == 0)
        puts("There are no gaps.");
    return count && !accept ? EXIT_REFUSED : EXIT_DONE;
}

const Command gaps_command = {
    .name = "gaps",
    .arguments = "list|accept",
    .summary = "List events that Kafka lost before they were read, or accept the loss.\n"
               "A partition with a gap stays stopped until then. Have the sources send them again.",
    .examples = "  opfeed gaps list\n"
                "  opfeed gaps accept --kafka-topics cards.payments",
    .run = run,
};
