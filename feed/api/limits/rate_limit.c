// A limit is kept as one number: the time by which all that the client has used will have been
// earned. A client is admitted while that is at most its burst ahead.
//
// Engine time is known only when a request ends, so a slow one brings many seconds of it at once,
// though the client was earning all that while. So only a request's first second counts against
// the burst of a second. All of it counts against another, which is as long as a request may be.
#include "feed/api/limits/rate_limit.h"

#include "common/redis/client.h"

#include <inttypes.h>

enum { REQUESTS, ENGINE, SUSTAINED, LIMITS };
static const char *const limit_names[LIMITS] = {"requests", "engine", "sustained"};

// A request counts for its client, and for its subject if it has one.
enum { MOST_PAYERS = 2 };

enum { LINES_FOR_SUBJECTS = 8, SUBJECT_DIGITS = 32, MOST_USAGES = 100000 };

// The same as count_alone, by Redis's clock. It is given each key's cost, and then each one's
// burst.
static const char script[] = "local time = redis.call('TIME')\n"
                             "local now, wait, earned = time[1] * 1e6 + time[2], 0, {}\n"
                             "for i, kept in ipairs(redis.call('MGET', unpack(KEYS))) do\n"
                             "  earned[i] = math.max(tonumber(kept) or 0, now)\n"
                             "  wait = math.max(wait, earned[i] - now - ARGV[#KEYS + i] + 1)\n"
                             "end\n"
                             "if wait > 0 and ARGV[1] ~= '0' then return wait end\n"
                             "for i, key in ipairs(KEYS) do\n"
                             "  local due = earned[i] + ARGV[i]\n"
                             "  if due > earned[i] then\n"
                             "    redis.call('SET', key, string.format('%.0f', due), 'PX', "
                             "math.ceil((due - now) / 1e3))\n"
                             "  end\n"
                             "end\n"
                             "return 0\n";

// Each client has a connection of its own, and subjects have several, so that few wait for
// another's counting.
typedef struct {
    GMutex lock;
    Redis *redis;
    bool alone; // Redis failed at its last use
} Line;

// One whose times have all passed is as none.
typedef struct {
    int64_t earned_us[LIMITS];
    int64_t refused_until_us; // so that a flood does not reach Redis
} Usage;

struct RateLimit {
    const Settings *settings;
    Log *log;
    Metrics *metrics;

    GMutex lock;
    GHashTable *lines;  // by name
    GHashTable *usages; // by the payer's name
};

typedef struct {
    const char *client;
    char subject[1 + SUBJECT_DIGITS + 1]; // a colon and a digest, or "" for the client itself
    char *name;                           // both
    int64_t costs_us[LIMITS];
} Payer;

typedef struct {
    Payer payers[MOST_PAYERS]; // the last is the narrowest
    int count;
    int64_t bursts_us[LIMITS];
    bool is_request; // only that can be refused
} Bill;

static void bill_clear(Bill *bill) {
    for (int i = 0; i < bill->count; i++)
        g_free(bill->payers[i].name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bill, bill_clear)

static void add_payer(Bill *bill, const char *client, const char *subject, Limits limits,
                      int64_t spent_us) {
    Payer *payer = &bill->payers[bill->count++];
    *payer = (Payer){.client = client,
                     .costs_us = {bill->is_request ? G_USEC_PER_SEC / limits.requests_per_s : 0,
                                  MIN(spent_us, G_USEC_PER_SEC) * 1000 / limits.engine_ms_per_s,
                                  spent_us * 1000 / limits.engine_ms_per_s}};
    if (subject) {
        g_autofree char *digest = token_digest(subject);
        g_snprintf(payer->subject, sizeof payer->subject, ":%.*s", SUBJECT_DIGITS, digest);
    }
    payer->name = g_strconcat(client, payer->subject, NULL);
}

static void line_free(void *data) {
    Line *line = data;
    g_mutex_clear(&line->lock);
    redis_free(line->redis);
    g_free(line);
}

RateLimit *rate_limit_new(const Settings *settings, Log *log, Metrics *metrics) {
    RateLimit *rate_limit = g_new(RateLimit, 1);
    *rate_limit =
        (RateLimit){settings, log, metrics,
                    .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, line_free),
                    .usages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&rate_limit->lock);
    return rate_limit;
}

void rate_limit_free(RateLimit *rate_limit) {
    g_hash_table_unref(rate_limit->lines);
    g_hash_table_unref(rate_limit->usages);
    g_mutex_clear(&rate_limit->lock);
    g_free(rate_limit);
}

static Line *find_line(RateLimit *rate_limit, const Payer *payer) {
    g_autofree char *name =
        g_strdup_printf("%s/%u", payer->client, g_str_hash(payer->subject) % LINES_FOR_SUBJECTS);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rate_limit->lock);
    Line *line = g_hash_table_lookup(rate_limit->lines, name);
    if (line)
        return line;
    line = g_new(Line, 1);
    *line = (Line){.redis = redis_new(rate_limit->settings)};
    g_mutex_init(&line->lock);
    g_hash_table_insert(rate_limit->lines, g_steal_pointer(&name), line);
    return line;
}

static gboolean has_passed(G_GNUC_UNUSED void *name, void *data, void *now_us) {
    const Usage *usage = data;
    int64_t latest_us = usage->refused_until_us;
    for (int i = 0; i < LIMITS; i++)
        latest_us = MAX(latest_us, usage->earned_us[i]);
    return latest_us <= *(const int64_t *)now_us;
}

// Under the lock. If so many are in debt at once, they are all forgiven, to bound the memory.
static void make_room(RateLimit *rate_limit, int64_t now_us) {
    if (g_hash_table_size(rate_limit->usages) < MOST_USAGES)
        return;
    g_hash_table_foreach_remove(rate_limit->usages, has_passed, &now_us);
    if (g_hash_table_size(rate_limit->usages) > MOST_USAGES / 2)
        g_hash_table_remove_all(rate_limit->usages);
}

// Under the lock.
static Usage *usage_of(RateLimit *rate_limit, const Payer *payer) {
    Usage *usage = g_hash_table_lookup(rate_limit->usages, payer->name);
    if (usage)
        return usage;
    usage = g_new0(Usage, 1);
    g_hash_table_insert(rate_limit->usages, g_strdup(payer->name), usage);
    return usage;
}

static int64_t count_alone(RateLimit *rate_limit, const Bill *bill, int64_t now_us) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rate_limit->lock);
    const Payer *end = bill->payers + bill->count;
    make_room(rate_limit, now_us);
    int64_t wait_us = 0;
    for (const Payer *payer = bill->payers; payer < end; payer++) {
        const Usage *usage = usage_of(rate_limit, payer);
        for (int i = 0; i < LIMITS; i++)
            wait_us = MAX(wait_us, usage->earned_us[i] - now_us - bill->bursts_us[i] + 1);
    }
    if (bill->is_request && wait_us > 0)
        return wait_us;
    for (const Payer *payer = bill->payers; payer < end; payer++) {
        Usage *usage = usage_of(rate_limit, payer);
        for (int i = 0; i < LIMITS; i++)
            usage->earned_us[i] = MAX(usage->earned_us[i], now_us) + payer->costs_us[i];
    }
    return 0;
}

// A cluster needs all the keys in one slot, which the braces give them.
static char *make_key(const char *prefix, const Payer *payer, bool cluster, int limit) {
    return g_strdup_printf(cluster ? "%s:limit:v1:{%s}%s:%s" : "%s:limit:v1:%s%s:%s", prefix,
                           payer->client, payer->subject, limit_names[limit]);
}

static bool run_script(Redis *redis, const Bill *bill, int64_t *wait_us, GError **error) {
    redis_start_timeout(redis);
    bool cluster = redis_is_cluster(redis);
    const char *prefix = settings_text(redis_settings(redis), SETTING_PREFIX);
    int keys = bill->count * LIMITS;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strdup("EVAL"));
    g_ptr_array_add(words, g_strdup(script));
    g_ptr_array_add(words, g_strdup_printf("%d", keys));
    for (int i = 0; i < keys; i++)
        g_ptr_array_add(words, make_key(prefix, &bill->payers[i / LIMITS], cluster, i % LIMITS));
    for (int i = 0; i < keys; i++)
        g_ptr_array_add(words,
                        g_strdup_printf("%" PRId64, bill->payers[i / LIMITS].costs_us[i % LIMITS]));
    for (int i = 0; i < keys; i++)
        g_ptr_array_add(words, g_strdup_printf("%" PRId64, bill->bursts_us[i % LIMITS]));
    g_autoptr(RedisBatch) batch = redis_batch_new();
    redis_batch_add(batch, words->pdata[3], (int)words->len, (const char **)words->pdata, NULL);
    if (!redis_run(redis, batch, error))
        return false;
    const redisReply *reply = redis_batch_reply(batch, 0);
    if (reply->type != REDIS_REPLY_INTEGER)
        return redis_fail(redis, "an unexpected reply", error);
    *wait_us = reply->integer;
    return true;
}

static bool count_together(RateLimit *rate_limit, Line *line, const Bill *bill, int64_t *wait_us) {
    if (!redis_is_on(line->redis))
        return false;
    g_autoptr(GError) error = NULL;
    bool counted = run_script(line->redis, bill, wait_us, &error);
    metrics_set(rate_limit->metrics, METRIC_REDIS_UP, NULL, counted);
    if (counted && line->alone)
        log_write(rate_limit->log, LOG_INFO, "redis_back", "limits are shared again");
    if (!counted && !line->alone)
        log_write(rate_limit->log, LOG_WARN, "redis_away", "%s; limits are for this instance alone",
                  error->message);
    line->alone = !counted;
    return counted;
}

static int64_t recall_refusal(RateLimit *rate_limit, const Payer *payer, int64_t now_us) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rate_limit->lock);
    const Usage *usage = g_hash_table_lookup(rate_limit->usages, payer->name);
    return usage ? MAX(usage->refused_until_us - now_us, 0) : 0;
}

static void remember_refusal(RateLimit *rate_limit, const Payer *payer, int64_t now_us,
                             int64_t wait_us) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&rate_limit->lock);
    make_room(rate_limit, now_us);
    usage_of(rate_limit, payer)->refused_until_us = now_us + wait_us;
}

static int64_t count(RateLimit *rate_limit, const Client *client, bool is_request,
                     int64_t spent_us) {
    int64_t longest_us = settings_integer(rate_limit->settings, SETTING_ELASTIC_TIMEOUT_MS) * 1000;
    g_auto(Bill) bill = {
        .bursts_us = {G_USEC_PER_SEC, G_USEC_PER_SEC, MAX(longest_us, G_USEC_PER_SEC)},
        .is_request = is_request};
    add_payer(&bill, client->name, NULL, client->limits, spent_us);
    if (client->subject)
        add_payer(&bill, client->name, client->subject, client->subject_limits, spent_us);
    const Payer *narrowest = &bill.payers[bill.count - 1];
    Line *line = find_line(rate_limit, narrowest);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&line->lock);
    int64_t now_us = g_get_monotonic_time();
    int64_t wait_us = is_request ? recall_refusal(rate_limit, narrowest, now_us) : 0;
    if (wait_us > 0)
        return wait_us;
    if (!count_together(rate_limit, line, &bill, &wait_us))
        wait_us = count_alone(rate_limit, &bill, now_us);
    if (wait_us > 0)
        remember_refusal(rate_limit, narrowest, now_us, wait_us);
    return wait_us;
}

int64_t rate_limit_admit(RateLimit *rate_limit, const Client *client) {
    return (count(rate_limit, client, true, 0) + 999) / 1000;
}

void rate_limit_charge(RateLimit *rate_limit, const Client *client, int64_t spent_us) {
    count(rate_limit, client, false, spent_us);
}
