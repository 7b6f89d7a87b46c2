#include "aggregator/daemon/daemon.h"
#include "common/reloader.h"
#include "tools/cli/command.h"

static ExitStatus run(const Call *call, GError **error) {
    g_autoptr(Log) log = log_new(stderr);
    G_GNUC_UNUSED g_autoptr(Reloader) reloader = reloader_start(call->settings, log, NULL);
    daemon_run(call->settings, call_has(call, "drain") ? DAEMON_DRAIN : DAEMON_FOR_EVER, log,
               error);
    return EXIT_DONE;
}

const Command run_command = {
    .name = "run",
    .summary = "Run the daemon: read events from Kafka and keep the feed.\n"
               "Start more of them for more speed. SIGTERM or SIGINT stops one cleanly.",
    .examples = "  opfeed run --config /etc/opfeed.ini\n"
                "  opfeed run --drain --kafka-topics core.payments,cards.payments",
    .options =
        (const Option[]){{.name = "drain",
                          .help = "Exit once all that is in Kafka now is searchable and committed"},
                         {0}},
    .run = run,
};
