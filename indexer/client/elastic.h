// One request at a time to Elasticsearch or OpenSearch, for the commands that can wait for it.
//
// With several nodes, a call that fails is tried at another if that is safe: it only reads, or it
// was never sent.
#pragma once

#include "common/config/settings.h"
#include "common/json.h"
#include "common/net/http.h"

typedef struct Elastic Elastic;

// `settings` outlives the result of either. The first is for a caller that needs only requests.
Http *elastic_connect(const Settings *settings);
Elastic *elastic_new(const Settings *settings);

// For those who show the feed. Rather than wait for a lost node, a call takes another copy, or
// does without the master. A read by id still shows every acknowledged write.
Elastic *elastic_new_reader(const Settings *settings);
void elastic_free(Elastic *elastic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elastic, elastic_free)

void elastic_set_timeout(Elastic *elastic, int64_t timeout_ms);

// What reads its replies in the place of tree_parse; NULL for that again.
typedef json_object *ElasticParser(const char *text, size_t size);
void elastic_set_parser(Elastic *elastic, ElasticParser *parser);

// The JSON of a successful reply, or NULL with `error` set. `body` is JSON, or NULL.
json_object *elastic_call(Elastic *elastic, const char *method, const char *path, const char *body,
                          GError **error);

// The same, for a caller that does not need the reply.
bool elastic_do(Elastic *elastic, const char *method, const char *path, const char *body,
                GError **error);

// The `preference` of a read that must show every acknowledged write, and never go back. NULL with
// `error` set if the engine could not be asked, about `target`, which one it takes. A reader may
// get "", for none.
const char *elastic_newest_copy(Elastic *elastic, const char *target, GError **error);

// Reads documents by id from that copy. `path` is of an _mget, with no `preference`.
json_object *elastic_get_newest(Elastic *elastic, const char *target, const char *path,
                                const char *body, GError **error);

// The HTTP status of the last call; 0 if it had no reply.
int elastic_status(const Elastic *elastic);

// Whether the last call of a reader went without the copy that it preferred.
bool elastic_took_any_copy(const Elastic *elastic);

// Whether the reply to the last call was given up for its size.
bool elastic_was_oversized(const Elastic *elastic);
// How long calls have waited for nodes that never answered, since this was last asked.
int64_t elastic_take_lost_us(Elastic *elastic);

// For requests of the caller's own, which then move on while a call waits.
Http *elastic_http(const Elastic *elastic);
