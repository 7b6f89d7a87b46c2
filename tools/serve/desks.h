// The few places at which requests reach the engine. Any thread may call it.
//
// One client never has them all while there are others, and one of low priority gets a desk only
// while half are free, and does not wait.
#pragma once

#include "aggregator/redis.h"
#include "tools/serve/clients.h"

typedef struct {
    Elastic *elastic;
    Redis *redis;
    const Client *client; // NULL while it is free
} Desk;

typedef struct Desks Desks;

Desks *desks_new(const Settings *settings, const GPtrArray *clients);
void desks_free(Desks *desks);

// NULL if there was none for that client within a second.
Desk *desks_take(Desks *desks, const Client *client);
void desks_return(Desks *desks, Desk *desk);
