// Every change of a generation's aliases, each as the body of one atomic _aliases call.
//
// A body is built from a description that may be out of date when it arrives. So each removal says
// `must_exist`, and the whole call fails if somebody else has moved first.
#pragma once

#include "indexer/client/elastic.h"
#include "indexer/generation/generation.h"

// Makes the first generation live.
char *aliases_begin(const Generation *first, int64_t era);

// Lets a replay write.
char *aliases_open(const Generation *next);

// Puts `marker` in the place of the daemons' write aliases, or of an earlier marker.
char *aliases_freeze(const Generation *live, const char *marker);

// Undoes that.
char *aliases_thaw(const Generation *live, const char *marker);

// Moves readers and daemons on from a generation that `marker` froze. `live` is NULL if none is.
char *aliases_switch(const Generation *live, const char *marker, const Generation *next,
                     int64_t era);

// Binds the daemons to `count` exclusions, by renaming their write aliases. It undoes a freeze.
char *aliases_exclude(const Generation *live, int64_t count);

// Stops a replay's writes. NULL if none may write.
char *aliases_close(const Generation *next);

// Deletes a generation's indices, unless `live` has stopped being live.
char *aliases_drop(const Generation *live, const Generation *dropped);

// Add and remove an alias that leads to no document, and only says something by being there.
char *aliases_raise(const Generation *generation, const char *alias);
char *aliases_lower(const Generation *generation, const char *alias);
bool aliases_has(const Generation *generation, const char *alias);

// The flags of lock.h: a new name for one, when one was raised, and one that is not `own`, or NULL.
char *aliases_new_flag(const Generation *generation, int64_t time_ms, guint32 token);
int64_t aliases_flag_time(const char *flag);
const char *aliases_other_flag(const Generation *generation, const char *own);

// A new name for a marker, which only one switch may ever use.
char *aliases_new_marker(const Generation *live, guint32 token);

// The marker that has frozen the generation, or NULL.
const char *aliases_marker(const Generation *generation);

// A number that grows with every switch, and so puts the changes of generations in order. It is in
// an alias's name, so that it moves in the very call that makes the switch. 0 if there is none.
int64_t aliases_era(const Generation *live);

// That alias, as a new string, or NULL. It exists for just as long as the generation stays live.
char *aliases_era_name(const Generation *live);

// The aliases by which a repair tells of what no sequence number shows: that a document is, or was,
// deleted; and that any may have lost claims. The latest or NULL, and a new name after `latest`.
typedef enum { TRACE_DELETED, TRACE_REPAIRED, TRACE_COUNT } Trace;
const char *aliases_trace(const Generation *generation, Trace trace);
char *aliases_new_trace(const Generation *generation, Trace trace, const char *latest,
                        int64_t time_ms);

// The aliases that say that consumers of the changes topic may still hold another generation's
// documents: the names of those generations, and the alias for one. For NULL, it is the alias of
// a generation that has never existed, and says that they may hold anything.
GStrv aliases_unpublished(const Generation *generation);
char *aliases_new_unpublished(const Generation *generation, const char *baseline);

// Names, in a new string, an index or alias that a live generation lacks; NULL if it is whole.
char *aliases_find_missing(const Generation *live);

// Succeeds only once every node has the change. A call that fails may still have been applied.
bool aliases_apply(Elastic *elastic, const char *body, GError **error);

// Lowers such an alias, unless another command has just done so.
bool aliases_withdraw(Elastic *elastic, const Generation *generation, const char *alias,
                      GError **error);
