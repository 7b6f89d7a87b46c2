#include "indexer/client/elastic.h"

#include "common/clock.h"
#include "indexer/client/gateway.h"
#include "indexer/client/repeat.h"

#include <string.h>

enum {
    FIRST_PATIENCE_MS = 500, // it grows, so that a read which is only slow gets its time
    LATE_TRIES = 3,          // after one for each node, while the cluster promotes a replica
    LATE_PAUSE_US = 300000,
    LAG_TIMEOUT_MS = 1000,
};

struct Elastic {
    Http *http;
    char *shown_url;
    const char *prefix;
    int64_t timeout_ms;
    int status;
    bool oversized;
    ElasticParser *parser; // or NULL
    const char *newest_copy;
    bool is_reader;
    bool took_any_copy; // in the last call
    int64_t lost_us;
};

Http *elastic_connect(const Settings *settings) {
    HttpAccess access = {settings, ACCESS_ENGINE};
    return http_new(settings_text(settings, SETTING_ELASTIC_URL), &access);
}

Elastic *elastic_new(const Settings *settings) {
    Elastic *elastic = g_new0(Elastic, 1);
    elastic->http = elastic_connect(settings);
    elastic->shown_url = settings_without_secret(settings, SETTING_ELASTIC_URL);
    elastic->prefix = settings_text(settings, SETTING_PREFIX);
    elastic->timeout_ms = settings_integer(settings, SETTING_ELASTIC_TIMEOUT_MS);
    return elastic;
}

Elastic *elastic_new_reader(const Settings *settings) {
    Elastic *elastic = elastic_new(settings);
    elastic->is_reader = true;
    return elastic;
}

void elastic_free(Elastic *elastic) {
    http_free(elastic->http);
    g_free(elastic->shown_url);
    g_free(elastic);
}

void elastic_set_parser(Elastic *elastic, ElasticParser *parser) {
    elastic->parser = parser;
}

void elastic_set_timeout(Elastic *elastic, int64_t timeout_ms) {
    elastic->timeout_ms = timeout_ms;
}

int elastic_status(const Elastic *elastic) {
    return elastic->status;
}

int64_t elastic_take_lost_us(Elastic *elastic) {
    int64_t lost_us = elastic->lost_us;
    elastic->lost_us = 0;
    return lost_us;
}

Http *elastic_http(const Elastic *elastic) {
    return elastic->http;
}

bool elastic_took_any_copy(const Elastic *elastic) {
    return elastic->took_any_copy;
}

bool elastic_was_oversized(const Elastic *elastic) {
    return elastic->oversized;
}

static const char *reason_of(json_object *cause) {
    const char *reason = tree_string(tree_member(cause, "reason"));
    return reason && *reason ? reason : NULL;
}

// The outer errors only say which phase failed, if they say anything.
static const char *engine_reason(json_object *reply) {
    json_object *outer = tree_member(reply, "error"), *roots = tree_member(outer, "root_cause");
    const char *reason = tree_length(roots) ? reason_of(json_object_array_get_idx(roots, 0)) : NULL;
    if (reason)
        return reason;
    reason = tree_string(tree_member(outer, "type"));
    for (json_object *cause = outer; cause; cause = tree_member(cause, "caused_by"))
        reason = reason_of(cause) ? reason_of(cause) : reason;
    return reason;
}

static void explain(const Elastic *elastic, const HttpReply *answer, json_object *json,
                    GError **error) {
    const char *url = elastic->shown_url;
    g_autofree char *message = gateway_message(json);
    const char *reason = engine_reason(json);
    int status = answer->status;
    if (status == 0)
        error_set(error, ERROR_UNAVAILABLE,
                  "cannot reach Elasticsearch at %s: %s; check elastic.url and that it is running",
                  url, answer->failure);
    else if (status == 401 || status == 403)
        error_set(error, ERROR_UNAVAILABLE,
                  "Elasticsearch at %s answered %d: %s; check the user and password, or the key, "
                  "and their rights",
                  url, status,
                  reason    ? reason
                  : message ? message
                            : "access is refused");
    else if (!reason && status == 429)
        error_set(error, ERROR_UNAVAILABLE,
                  "Elasticsearch at %s answered 429: it has too many requests; try again later",
                  url);
    else if (!reason && message && status >= 400)
        error_set(error, ERROR_UNAVAILABLE, "%s answered %d: %s; check elastic.url and any proxy",
                  url, status, message);
    else if (!reason)
        error_set(error, ERROR_UNAVAILABLE,
                  "%s answered %d, but not as Elasticsearch does; check elastic.url and any proxy",
                  url, status);
    else
        error_set(error, status == 429 || status >= 500 ? ERROR_UNAVAILABLE : ERROR_FAILED,
                  "Elasticsearch at %s answered %d: %s", url, status, reason);
}

// An _mget answers 200 whatever became of its items.
static bool has_failed_item(json_object *reply) {
    json_object *items = tree_member(reply, "docs");
    for (size_t i = 0; i < tree_length(items); i++)
        if (tree_member(json_object_array_get_idx(items, i), "error"))
            return true;
    return false;
}

static bool could_go_better(const HttpReply *answer, json_object *json) {
    if (answer->status == 0)
        return !answer->oversized;
    const char *reason = engine_reason(json);
    // A node that is short of memory turns away every request, before it has done any work on it.
    if (answer->status == 429)
        return reason && strstr(reason, "<http_request>");
    if (answer->status < 500)
        return has_failed_item(json);
    return !reason || !strstr(reason, "too many buckets"); // OpenSearch's 503 for a limit
}

// Whether a replica can lack an acknowledged write. True if the engine does not say.
static bool replicas_may_lag(Elastic *elastic) {
    g_autofree char *path =
        g_strconcat("/", elastic->prefix, "/_settings/index.replication.type?local=true", NULL);
    HttpRequest request = {"GET", path, .timeout_ms = LAG_TIMEOUT_MS};
    HttpReply answer = http_call(elastic->http, &request);
    return answer.status != 200 || strstr(answer.body, "SEGMENT");
}

// Returns the last answer, and sets `*json` to its body or NULL.
static HttpReply try_nodes(Elastic *elastic, HttpRequest request, json_object **json) {
    bool safe = repeat_is_safe(request.method, request.path);
    unsigned nodes = http_node_count(elastic->http);
    int64_t deadline_ms = clock_now_ms() + request.timeout_ms;
    const char *path = request.path;
    g_autofree char *any_copy = NULL;
    g_autoptr(GBytes) searches = NULL;
    request.patience_ms = safe ? FIRST_PATIENCE_MS : 0;
    for (unsigned failures = 0;;) {
        int64_t sent_us = g_get_monotonic_time();
        HttpReply answer = http_call(elastic->http, &request);
        *json = (elastic->parser ? elastic->parser : tree_parse)(answer.body, answer.size);
        elastic->took_any_copy = any_copy != NULL;
        failures += !answer.held_up;
        request.timeout_ms = deadline_ms - clock_now_ms();
        bool again = safe ? could_go_better(&answer, *json) : answer.unsent;
        if (!again || nodes == 1 || request.timeout_ms <= 0 ||
            failures >= nodes + (answer.unsent ? 0 : LATE_TRIES) || !http_is_wanted(elastic->http))
            return answer;
        json_object_put(*json);
        // After a node that is out of reach, the next one leads to the same copy as before.
        bool moves =
            elastic->is_reader && (answer.held_up || answer.status == 200 || failures >= nodes);
        if (moves && g_str_equal(path, "/_msearch")) {
            request.body = searches =
                searches ? searches : repeat_searches_on_any_copy(request.body);
        } else if (moves && !any_copy) {
            // Only once: the question takes a node's turn, so it would always skip the same node.
            bool needs_primary = g_str_has_prefix(path, "/_mget") && replicas_may_lag(elastic);
            request.path = any_copy = repeat_on_any_copy(request.method, path, needs_primary);
        }
        if (answer.held_up)
            request.patience_ms += request.patience_ms / 2;
        else if (failures >= nodes)
            g_usleep(LATE_PAUSE_US);
        if (answer.status == 0)
            elastic->lost_us += g_get_monotonic_time() - sent_us;
    }
}

json_object *elastic_call(Elastic *elastic, const char *method, const char *path, const char *body,
                          GError **error) {
    g_autoptr(GBytes) bytes = body ? g_bytes_new_static(body, strlen(body)) : NULL;
    HttpRequest request = {method, path, "application/json", bytes,
                           .timeout_ms = elastic->timeout_ms};
    g_autoptr(json_object) json = NULL;
    HttpReply answer = try_nodes(elastic, request, &json);
    elastic->status = answer.status;
    elastic->oversized = answer.oversized;
    if (answer.status / 100 == 2 &&
        json_object_is_type(json,
                            g_str_has_prefix(path, "/_cat/") ? json_type_array : json_type_object))
        return g_steal_pointer(&json);
    explain(elastic, &answer, json, error);
    return NULL;
}

bool elastic_do(Elastic *elastic, const char *method, const char *path, const char *body,
                GError **error) {
    g_autoptr(json_object) reply = elastic_call(elastic, method, path, body, error);
    return reply != NULL;
}

// Only OpenSearch has replicas that lack acknowledged writes, and only it can be sent to a primary.
const char *elastic_newest_copy(Elastic *elastic, const char *target, GError **error) {
    if (elastic->newest_copy)
        return elastic->newest_copy;
    g_autofree char *path = g_strconcat("/", target, "/_count?preference=_primary", NULL);
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_object) body =
        tree_object("query", tree_object("match_none", json_object_new_object()));
    g_autoptr(json_object) reply = elastic_call(elastic, "POST", path, tree_text(body), &cause);
    if (reply && elastic->took_any_copy)
        return ""; // which the engine takes is still unknown
    if (tree_member(reply, "count"))
        elastic->newest_copy = "_primary";
    else if (reply)
        error_set(error, ERROR_UNAVAILABLE,
                  "%s answered a count with none; check elastic.url and any proxy",
                  elastic->shown_url);
    else if (elastic->status == 400 && strstr(cause->message, "_primary"))
        elastic->newest_copy = "opfeed";
    else
        g_propagate_error(error, g_steal_pointer(&cause));
    return elastic->newest_copy;
}

// With no preference, OpenSearch itself sends a read by id to the primary where replicas may lag.
json_object *elastic_get_newest(Elastic *elastic, const char *target, const char *path,
                                const char *body, GError **error) {
    const char *copy = elastic_newest_copy(elastic, target, error);
    if (!copy)
        return NULL;
    if (!*copy)
        return elastic_call(elastic, "POST", path, body, error);
    g_autofree char *full =
        g_strconcat(path, strchr(path, '?') ? "&" : "?", "preference=", copy, NULL);
    return elastic_call(elastic, "POST", full, body, error);
}
