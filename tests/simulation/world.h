// A simulated bank: several daemons, each the real pipeline and trackers, among made-up servers.
//
// Everything that happens is drawn from one seed. A run has a time of faults, then all heals, and
// then the feed must come to equal the fold of the events. checker.c checks every step.
#pragma once

#include "aggregator/pipeline/offset_tracker.h"
#include "aggregator/pipeline/pipeline.h"
#include "aggregator/pipeline/switch_follower.h"
#include "tools/replay/switch.h"

enum { DAEMONS = 3, REPLAYS = 2, NODES = DAEMONS + REPLAYS };
enum { PARTITIONS = 3, GENERATIONS = 3, MOST_INDICES = 4, OPERATIONS = 8, MOST_EVENTS = 4 };

// Of a member that says nothing, so that a few records fill a daemon.
enum { PADDING = 200000 };

// One stored version of a document.
typedef struct {
    State *state;
    char *text;
    Revision revision;
} Version;

typedef struct {
    OperationKey key;
    char *id;
    bool calm;    // no event lowers its status
    bool crowded; // its events have more sources than an operation may
    State *said;  // by all the events so far, whatever the limits

    State *announced;        // by all its changes
    const Version *greatest; // of those
    int64_t greatest_era;
} Operation;

// An operation in one generation.
typedef struct {
    GPtrArray *versions;       // that were ever applied
    const Version *current;    // what the primary has, and so what a read shows
    const Version *durable;    // what a failover keeps
    const Version *searchable; // on the primary, as of a replay's last refresh
    const Version *replicated; // on a replica, which takes the primary's segments late
} Document;

// A generation, as the engine and Kafka have it.
typedef struct {
    // A change replaces an index's `aliases`, so that copies stay as they were.
    Generation *generation;
    Document documents[OPERATIONS];
    int64_t sequences[MOST_INDICES];
    int64_t committed[PARTITIONS];
    int64_t checked[PARTITIONS]; // every entry below it is known to be finished
    int64_t held[PARTITIONS];    // as in its _meta
} Projection;

typedef struct {
    Operation *operation;
    State *state;
} Said;

// A place in a partition's log.
typedef struct {
    bool is_hole; // a transaction's marker, or an aborted or compacted record
    char *value;
    bool invalid;
    Said events[MOST_EVENTS]; // none if it is invalid
    int count;
    bool dead_lettered;
    bool sent_again; // after a restore, so it is the later entry that counts
} Entry;

typedef struct {
    GArray *entries;
    int64_t announced; // every entry below it is known to be in a change
    int owner;         // the node that the group has given it to
} Partition;

typedef struct World World;

// A daemon, or a replay.
typedef struct {
    World *world;
    Pipeline *pipeline; // NULL while it is dead
    Projection *target;
    OffsetTracker *trackers[PARTITIONS];
    bool frozen;
    bool stopping;
    unsigned requests; // in flight

    SwitchFollower follower;
    char *thaw; // a daemon's call that is on its way

    Projection *source; // the generation that a replay saw live
    Generation *seen;   // and how that looked then
    int64_t ends[PARTITIONS];
    Switch *change; // NULL until it has caught up
    bool awaits_replicas;
} Node;

// A request to the engine. It can outlive its sender's patience, or its sender.
typedef struct {
    Node *node; // NULL once nobody waits for it
    Projection *target;
    bool loading;
    void *ticket;
    BulkKind kind;
    char *body;
    int status;
    GString *reply;    // NULL until it has been applied
    GPtrArray *writes; // pairs of a Document and its new Version
} Request;

typedef struct {
    Node *node;
    void *ticket;
    Record *message; // a dead letter or a change
} Message;

// What is wrong with the servers now. All zeros is health.
typedef struct {
    int engine_status; // of every request; -1 for no answer
    int index_status[MOST_INDICES];
    bool small_requests_only;
    int replica_lag_percent; // of reads and refreshes
    int redis_failure_percent;
    int bad_reply_percent; // of the replies of the engine and Kafka
    bool broker_away;
} Faults;

struct World {
    guint32 seed;
    GRand *random;
    int64_t now_ms;
    bool tracing;
    char *failure; // the first

    Settings *settings;
    bool mapped; // its records are lists of events, which need a mapping and a schema
    Decoder *decoder;
    Priorities *priorities;
    Projection generations[GENERATIONS];
    Projection *live;
    bool announcing; // the changes topic is on
    bool replayed;
    unsigned switches;
    uint64_t known; // records, by all daemons
    bool has_spooled;
    bool lagging; // records are late
    bool has_rewound;

    Faults faults;
    Node nodes[NODES];
    Operation operations[OPERATIONS];
    Partition partitions[PARTITIONS];
    GPtrArray *messages;
    GPtrArray *requests;
    int64_t term;
    GHashTable *redis;
    GHashTable *redis_snapshot;
};

World *world_new(guint32 seed, bool tracing);
void world_free(World *world);
int world_pick(World *world, int count);
bool world_chance(World *world, int percent);
Operation *world_operation(World *world, const char *id);
Document *world_document(const World *world, Projection *projection, const Operation *operation);
void world_trace(const World *world, const char *format, ...) G_GNUC_PRINTF(2, 3);

// node.c: the daemons, and their group.
bool node_is_replay(const Node *node);
void node_open(Node *node, Projection *target, CachePort cache, TopicPort letters,
               TopicPort changes);
void node_start(Node *node);
void node_kill(Node *node);
void node_read(Node *node);
void node_step(Node *node);
void node_commit(Node *node);
void node_follow_group(Node *node);
void node_follow_aliases(Node *node);

// replay.c
void replay_start(Node *node);
void replay_step(Node *node);

// aliases.c
Generation *simulated_describe(const Projection *projection);
bool simulated_change_aliases(World *world, const char *body);

// broker.c
void broker_produce(World *world, bool large);
void broker_send_all_again(World *world);
Record *broker_fetch(const World *world, int partition, int64_t offset);
SchemaPort broker_schema_port(World *world);
TopicPort broker_port(Node *node);
void broker_deliver(World *world);
void broker_forget(World *world, const Node *node);

// engine.c
EnginePort engine_port(Node *node);
void engine_advance(World *world);
void engine_time_out(World *world);
void engine_fail_over(World *world);
void engine_restore(World *world);
bool engine_copy_segments(World *world, Projection *projection);

// redis.c
CachePort simulated_redis_port(Node *node);
void redis_flush(World *world);
void redis_take_snapshot(World *world);
void redis_roll_back(World *world);
void redis_corrupt(World *world);

// checker.c: each records the first broken invariant in `failure`.
void check_that(World *world, bool holds, const char *format, ...) G_GNUC_PRINTF(3, 4);
void check_finished(World *world, Projection *projection, int partition, int64_t offset);
void check_offsets(World *world);
void check_write(World *world, const Operation *operation, const Document *document,
                 const Version *version);
void check_switch(World *world, const Projection *from, const Projection *to);
void check_cache_entry(World *world, const char *key, const GString *entry);
void check_dead_letter(World *world, Projection *projection, const Entry *entry);
void check_change(World *world, Projection *projection, const Record *change);
void check_converged(World *world);
