// The bodies of conditional bulk writes and of bulk reads, and what their replies mean. No I/O.
//
// A reply is believed only item by item: the count, each id and each status must all be right.
#pragma once

#include "common/json.h"
#include "common/net/http.h"

// One stored version of a document. Terms start at 1, so all zeros means that none is known.
typedef struct {
    int64_t term;
    int64_t sequence;
} Revision;

bool revision_is_later(Revision a, Revision b);

typedef struct {
    const char *alias;
    const char *id;
    const char *routing;
} Address;

typedef enum { BULK_WRITE, BULK_READ } BulkKind;

// Appends the line that makes the next line's document replace `expected`, or be created if no
// revision is known. There is no unconditional write.
void bulk_add_write(GString *body, Address address, Revision expected);
void bulk_add_delete(GString *body, Address address, Revision expected);
void bulk_add_read(GString *body, Address address);

// Closes a body of at least one read, for a caller that makes its own request. Returns its text.
const char *bulk_end_read(GString *body);

// Takes the body. Release the request's own with g_bytes_unref.
HttpRequest bulk_request(BulkKind kind, GString *body, int64_t timeout_ms);

typedef enum {
    ITEM_WRITTEN,
    ITEM_CONFLICT, // the stored version is not the expected one
    ITEM_FOUND,
    ITEM_ABSENT,
    ITEM_REJECTED,  // the mapping does not take the document
    ITEM_TOO_LARGE, // the request or its reply was, as a whole
    ITEM_FAILED,    // anything else, which may or may not have been applied
} ItemOutcome;

typedef struct {
    ItemOutcome outcome;
    Revision revision;     // if written or found
    json_object *document; // if found
    bool overloaded;       // it failed with 429
    const char *cause;     // if it failed or was rejected; never quotes a document
} BulkItem;

typedef struct BulkReply BulkReply;

BulkReply *bulk_reply_new(BulkKind kind, const HttpReply *reply, size_t count);
void bulk_reply_free(BulkReply *reply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BulkReply, bulk_reply_free)

// What became of the item at `place`, which was sent for `id`. It lasts until the next call.
BulkItem bulk_reply_item(BulkReply *reply, size_t place, const char *id);

// The same for one entry of a read's `docs`, which the result borrows from.
BulkItem bulk_judge_read(json_object *item);
