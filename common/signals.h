// SIGTERM and SIGINT, the two requests to stop.
#pragma once

#include <stdbool.h>

// From now on they make the returned descriptor readable, and SIGPIPE is ignored. Call it before
// the process starts any thread.
int signals_take_over(void);

// Whether one has come since the last call.
bool signals_take(int fd);

// While they are held back, the process is stopped only when they are let through again.
void signals_hold_back(bool held);
