#include "aggregator/daemon/daemon.h"

#include "aggregator/daemon/drain.h"
#include "aggregator/daemon/worker.h"
#include "common/clock.h"
#include "common/kafka/registry.h"
#include "common/net/proxy.h"
#include "common/signals.h"

#include <poll.h>
#include <unistd.h>

typedef struct {
    const Settings *settings;
    Decoder *decoder; // made once, so that a file which is edited meanwhile changes nothing
    DaemonMode mode;
    Log *log;
    int signal_fd;
    Monitor *monitor;
    Notices *notices;
    int64_t spool_from_ms;
    bool started;
    bool stopping;
    Drain *drain;
    bool drained;
} Daemon;

static bool take_signal(Daemon *daemon) {
    bool signalled = signals_take(daemon->signal_fd);
    daemon->stopping |= signalled;
    return signalled;
}

// NULL without an error if a signal came first.
static Worker *await_worker(Daemon *daemon, GError **error) {
    g_autoptr(GRand) random = g_rand_new();
    for (Backoff backoff = {0}; !take_signal(daemon);) {
        g_autoptr(GError) cause = NULL;
        bool differs = false;
        Worker *worker =
            worker_open((WorkerPlan){daemon->settings, daemon->decoder, daemon->log,
                                     daemon->monitor, daemon->notices, &daemon->spool_from_ms},
                        &differs, &cause);
        if (worker)
            return worker;
        if (differs && daemon->mode == DAEMON_DRAIN) {
            error_set(error, ERROR_USAGE, "%s", cause->message);
            break;
        }
        if (!daemon->started &&
            (daemon->mode == DAEMON_DRAIN || !error_is(cause, ERROR_UNAVAILABLE))) {
            g_propagate_error(error, g_steal_pointer(&cause));
            break;
        }
        if (differs)
            log_write(daemon->log, LOG_ERROR, "settings_differ", "%s", cause->message);
        else
            log_write(daemon->log, LOG_WARN, "waiting", "%s", cause->message);
        monitor_report(daemon->monitor, cause->message);
        backoff_fail(&backoff, 0, random);
        poll(&(struct pollfd){.fd = daemon->signal_fd, .events = POLLIN}, 1, (int)backoff.until_ms);
    }
    return NULL;
}

// A second signal cuts this short. Whatever is left is read again from Kafka.
static void finish_up(Daemon *daemon, Worker *worker) {
    int64_t deadline_ms =
        clock_now_ms() + settings_integer(daemon->settings, SETTING_RUN_SHUTDOWN_MS);
    while (!worker_is_idle(worker) && clock_now_ms() < deadline_ms) {
        if (take_signal(daemon))
            break;
        if (!worker_turn(worker, TURN_FLUSH, daemon->signal_fd, NULL))
            break;
    }
    log_write(daemon->log, LOG_INFO, "stopping", "%s",
              worker_is_idle(worker) ? "all that was read is finished"
                                     : "unfinished records are left to the next reader");
}

static bool work(Daemon *daemon, Worker *worker, GError **error) {
    Gaps *gaps = worker_gaps(worker);
    if (daemon->mode == DAEMON_DRAIN && !daemon->drain) {
        daemon->drain = drain_new(daemon->settings, gaps, error);
        if (!daemon->drain)
            return false;
    }
    while (!take_signal(daemon) && !daemon->drained) {
        if (!worker_turn(worker, TURN_READ, daemon->signal_fd, error))
            return false;
        const char *outdated = worker_why_outdated(worker);
        if (outdated) {
            log_write(daemon->log, LOG_INFO, "restarting", "%s", outdated);
            return true;
        }
        if (!daemon->drain)
            continue;
        DrainProgress progress = drain_check(daemon->drain, gaps, worker_generation(worker), error);
        if (progress == DRAIN_FAILED)
            return false;
        daemon->drained = progress == DRAIN_DONE;
    }
    finish_up(daemon, worker);
    return true;
}

static bool check_registry(const Settings *settings, const Decoder *decoder, GError **error) {
    g_auto(GStrv) topics = settings_list(settings, SETTING_KAFKA_TOPICS);
    for (char **topic = topics; *topic && !*settings_text(settings, SETTING_REGISTRY_URL); topic++)
        if (decoder_needs_schemas(decoder, *topic))
            return error_set(error, ERROR_USAGE,
                             "the records of %s need schemas; set registry.url, or give a file in "
                             "[schemas]",
                             *topic);
    return true;
}

bool daemon_run(const Settings *settings, DaemonMode mode, Log *log, GError **error) {
    g_autoptr(Decoder) decoder = decoder_new(settings, NULL, error);
    if (!decoder)
        return false;
    if (!check_registry(settings, decoder, error))
        return false;
    g_autoptr(Registry) registry = registry_new(settings, REGISTRY_POLLED);
    decoder_set_schema_port(decoder, (SchemaPort){registry, registry_find});
    Daemon daemon = {.settings = settings,
                     .decoder = decoder,
                     .mode = mode,
                     .log = log,
                     .signal_fd = signals_take_over()};
    g_autoptr(Monitor) monitor = daemon.monitor = monitor_new(settings, log, error);
    daemon.notices = notices_new(settings);
    proxy_log(settings, log);
    bool sound = monitor != NULL;
    while (sound && !daemon.stopping && !daemon.drained) {
        g_autoptr(Worker) worker = await_worker(&daemon, error);
        daemon.started = true;
        if (worker)
            sound = work(&daemon, worker, error);
        else
            sound = daemon.stopping;
    }
    g_clear_pointer(&daemon.drain, drain_free);
    notices_free(daemon.notices);
    close(daemon.signal_fd);
    if (sound && mode == DAEMON_DRAIN && !daemon.drained)
        return error_set(error, ERROR_FAILED, DRAIN_INTERRUPTED);
    return sound;
}
