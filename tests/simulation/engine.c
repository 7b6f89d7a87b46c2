// The search engine. It reads the pipeline's real request bodies and writes real replies.
//
// A request is applied in one step and answered in another. In between its writes can be read, and
// a failover can still take them away. A read may be answered by a replica that is far behind.
#include "aggregator/operation/claims_codec.h"
#include "tests/simulation/world.h"

#include <string.h>

static void send_request(void *context, const HttpRequest *http, void *ticket) {
    Node *node = context;
    gsize size = 0;
    const char *body = g_bytes_get_data(http->body, &size);
    Request *request = g_new(Request, 1);
    *request = (Request){.node = node,
                         .target = node->target,
                         .loading = node_is_replay(node),
                         .ticket = ticket,
                         .kind = g_str_has_prefix(http->path, "/_bulk") ? BULK_WRITE : BULK_READ,
                         .body = g_strndup(body, size),
                         .writes = g_ptr_array_new()};
    g_ptr_array_add(node->world->requests, request);
    node->requests++;
}

EnginePort engine_port(Node *node) {
    return (EnginePort){node, send_request};
}

static void write_revision(GString *reply, Revision revision) {
    g_string_append_printf(reply, ",\"_seq_no\":%ld,\"_primary_term\":%ld", (long)revision.sequence,
                           (long)revision.term);
}

// Starts the item's reply. NULL if its index is failing.
static Operation *begin_item(World *world, const Request *request, json_object *address,
                             unsigned *index) {
    GString *reply = request->reply;
    const Generation *generation = request->target->generation;
    Operation *operation = world_operation(world, tree_string(tree_member(address, "_id")));
    *index = generation_index_of(generation, operation->key.organization_id);
    const GenerationIndex *home = &generation->indices[*index];
    const char *alias = request->loading ? home->load_alias : home->write_alias;
    check_that(world,
               g_str_equal(tree_string(tree_member(address, "_index")), alias) &&
                   g_str_equal(tree_string(tree_member(address, "routing")),
                               operation->key.organization_id),
               "%s was sent to the wrong shard", operation->id);
    emit_member(g_string_append_c(reply, '{'), "_id", operation->id);
    int status = tree_member(home->aliases, alias) ? world->faults.index_status[*index] : 404;
    if (status)
        g_string_append_printf(reply, ",\"status\":%d,\"error\":{\"type\":\"simulated\"}", status);
    return status ? NULL : operation;
}

static bool conflicts(json_object *action, const Version *current) {
    json_object *condition = tree_member(action, "index");
    if (!condition)
        return current != NULL;
    return tree_member(condition, "if_seq_no") &&
           (!current ||
            current->revision.sequence != tree_integer(tree_member(condition, "if_seq_no"), -1) ||
            current->revision.term != tree_integer(tree_member(condition, "if_primary_term"), -1));
}

static void apply_write(World *world, Request *request, const char *action_line, const char *text) {
    g_autoptr(json_object) action = tree_parse(action_line, strlen(action_line));
    const char *verb = tree_member(action, "create") ? "create" : "index";
    emit_comma(request->reply);
    emit_name(g_string_append_c(request->reply, '{'), verb);
    unsigned index = 0;
    Operation *operation = begin_item(world, request, tree_member(action, verb), &index);
    Document *stored = operation ? world_document(world, request->target, operation) : NULL;
    if (stored && conflicts(action, stored->current)) {
        g_string_append(request->reply, ",\"status\":409");
    } else if (stored) {
        g_autoptr(json_object) document = tree_parse(text, strlen(text));
        const char *claims = tree_string(tree_member(document, "claims"));
        Version *version = g_new(Version, 1);
        *version = (Version){claims_of_document(document),
                             g_strdup(text),
                             {world->term, request->target->sequences[index]++}};
        world_trace(world, "the engine applies %s with %s", action_line, claims);
        check_write(world, operation, stored, version);
        g_ptr_array_add(stored->versions, version);
        stored->current = version;
        g_ptr_array_add(request->writes, stored);
        g_ptr_array_add(request->writes, version);
        write_revision(g_string_append(request->reply, ",\"status\":200"), version->revision);
    }
    g_string_append(request->reply, "}}");
}

static void apply_read(World *world, Request *request, json_object *address) {
    emit_comma(request->reply);
    unsigned index = 0;
    const Operation *operation = begin_item(world, request, address, &index);
    const Document *stored = operation ? world_document(world, request->target, operation) : NULL;
    bool lags = world_chance(world, world->faults.replica_lag_percent);
    const Version *current = NULL;
    if (stored)
        current = lags ? stored->replicated : stored->current;
    if (current) {
        write_revision(request->reply, current->revision);
        g_string_append_printf(request->reply, ",\"found\":true,\"_source\":%s", current->text);
    } else if (operation) {
        g_string_append(request->reply, ",\"found\":false");
    }
    g_string_append_c(request->reply, '}');
}

static void apply(World *world, Request *request) {
    const Faults *faults = &world->faults;
    request->reply = g_string_new(request->kind == BULK_WRITE ? "{\"items\":[" : "{\"docs\":[");
    request->status = faults->engine_status ? MAX(faults->engine_status, 0) : 200;
    if (request->status == 200 && faults->small_requests_only && strlen(request->body) > 2000)
        request->status = 413;
    if (request->status == 200 && request->kind == BULK_WRITE) {
        g_auto(GStrv) lines = g_strsplit(request->body, "\n", -1);
        for (char **line = lines; line[0] && line[1]; line += 2)
            apply_write(world, request, line[0], line[1]);
    } else if (request->status == 200) {
        g_autoptr(json_object) body = tree_parse(request->body, strlen(request->body));
        for (size_t i = 0; i < tree_length(tree_member(body, "docs")); i++)
            apply_read(world, request, json_object_array_get_idx(tree_member(body, "docs"), i));
    }
    g_string_append(request->reply, "]}");
}

static void replicate(const Request *request) {
    for (guint i = 0; i < request->writes->len; i += 2) {
        Document *document = request->writes->pdata[i];
        const Version *version = request->writes->pdata[i + 1];
        if (!document->durable || revision_is_later(version->revision, document->durable->revision))
            document->durable = version;
    }
}

// What the network or a proxy can do to a reply, whether or not the request was applied.
static void spoil(World *world, Request *request) {
    switch (world_pick(world, 5)) {
    case 0:
        request->status = world_chance(world, 50) ? 0 : 502;
        break;
    case 1:
        g_string_truncate(request->reply, (gsize)world_pick(world, (int)request->reply->len));
        break;
    case 2:
        g_string_replace(request->reply, "[", "[null,", 1);
        break;
    case 3:
        g_string_replace(request->reply, "~op-", "~other-", 1);
        break;
    default:
        request->status = 200;
        g_string_assign(request->reply, world_chance(world, 50) ? "<html>" : "{\"errors\":false}");
    }
}

static void answer(World *world, Request *request, int status) {
    if (!request->node)
        return;
    world_trace(world, "node %d hears %d", (int)(request->node - world->nodes), status);
    HttpReply reply = {.status = status,
                       .failure = "simulated",
                       .body = status ? request->reply->str : "",
                       .size = status ? request->reply->len : 0};
    request->node->requests--;
    request->node = NULL;
    pipeline_replied(request->ticket, &reply, world->now_ms);
}

// NULL if there is none, or its sender cannot hear now.
static Request *pick_request(World *world) {
    Request *request = world->requests->len
                           ? world->requests->pdata[world_pick(world, (int)world->requests->len)]
                           : NULL;
    return request && request->node && request->node->frozen ? NULL : request;
}

void engine_advance(World *world) {
    Request *request = pick_request(world);
    if (!request)
        return;
    if (!request->reply) {
        apply(world, request);
        return;
    }
    replicate(request);
    if (world_chance(world, world->faults.bad_reply_percent))
        spoil(world, request);
    answer(world, request, request->status);
    g_ptr_array_remove(world->requests, request);
    g_string_free(request->reply, TRUE);
    g_ptr_array_unref(request->writes);
    g_free(request->body);
    g_free(request);
}

// The sender gives up, and the request may still be applied.
void engine_time_out(World *world) {
    Request *request = pick_request(world);
    if (request)
        answer(world, request, 0);
}

// False if the replicas are still behind.
bool engine_copy_segments(World *world, Projection *projection) {
    if (world_chance(world, world->faults.replica_lag_percent))
        return false;
    for (int i = 0; i < OPERATIONS; i++)
        projection->documents[i].replicated = projection->documents[i].searchable;
    return true;
}

void engine_fail_over(World *world) {
    world->term++;
    for (Projection *each = world->generations; each < world->generations + GENERATIONS; each++) {
        memset(each->sequences, 0,
               sizeof each->sequences); // only the term tells them from old ones
        for (int i = 0; i < OPERATIONS; i++)
            each->documents[i].current = each->documents[i].durable;
    }
    for (guint i = 0; i < world->requests->len; i++) {
        Request *request = world->requests->pdata[i];
        g_ptr_array_set_size(request->writes, 0);
        request->status = 0;
    }
}

// From a snapshot of the empty indices, under running daemons. Then the sources send all again.
void engine_restore(World *world) {
    Projection *live = world->live;
    if (live->generation->indices->history || world->operations->crowded || world->replayed)
        return;
    engine_fail_over(world);
    for (Document *each = live->documents; each < live->documents + OPERATIONS; each++)
        *each = (Document){.versions = each->versions};
    for (unsigned i = 0; i < live->generation->count; i++)
        live->generation->indices[i].history = g_strdup("restored");
    broker_send_all_again(world);
}
