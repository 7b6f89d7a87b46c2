#include "tools/serve/desks.h"

struct Desks {
    GMutex lock;
    GCond freed;
    int count;
    int share; // the most that one client may have
    Desk desks[];
};

Desks *desks_new(const Settings *settings, const GPtrArray *clients) {
    int count = (int)settings_integer(settings, SETTING_SERVE_QUERIES);
    Desks *desks = g_malloc0(sizeof(Desks) + (size_t)count * sizeof(Desk));
    g_mutex_init(&desks->lock);
    g_cond_init(&desks->freed);
    desks->count = count;
    desks->share = clients->len > 1 ? count * 3 / 4 : count;
    for (int i = 0; i < count; i++)
        desks->desks[i] = (Desk){.elastic = elastic_new(settings), .redis = redis_new(settings)};
    return desks;
}

void desks_free(Desks *desks) {
    for (int i = 0; i < desks->count; i++) {
        elastic_free(desks->desks[i].elastic);
        redis_free(desks->desks[i].redis);
    }
    g_cond_clear(&desks->freed);
    g_mutex_clear(&desks->lock);
    g_free(desks);
}

// The first that is free, whose connection is the likeliest to be open.
static Desk *choose(Desks *desks, const Client *client) {
    Desk *first_free = NULL;
    int busy = 0, own = 0;
    for (Desk *desk = desks->desks; desk < desks->desks + desks->count; desk++) {
        if (desk->client) {
            busy++;
            own += desk->client == client;
        } else if (!first_free) {
            first_free = desk;
        }
    }
    bool shed = client->low_priority && busy >= desks->count / 2;
    return shed || own >= desks->share ? NULL : first_free;
}

Desk *desks_take(Desks *desks, const Client *client) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desks->lock);
    int64_t deadline_us = g_get_monotonic_time() + G_USEC_PER_SEC;
    Desk *desk = NULL;
    while (!(desk = choose(desks, client)))
        if (client->low_priority || !g_cond_wait_until(&desks->freed, &desks->lock, deadline_us))
            return NULL;
    desk->client = client;
    return desk;
}

void desks_return(Desks *desks, Desk *desk) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&desks->lock);
    desk->client = NULL;
    g_cond_broadcast(&desks->freed);
}
