// The socket that the API listens on.
#pragma once

#include "common/error.h"

typedef struct {
    int fd;
    char address[80]; // as host:port, with the port that it really got
    bool loopback;
} Listener;

// `address` is a sound serve.listen. With `loopback_only`, any other is refused before it is bound.
bool listener_open(Listener *listener, const char *address, bool loopback_only, GError **error);
