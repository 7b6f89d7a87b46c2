// Statuses and their tiers. A status moves down a tier only by a correction or a retraction.
#pragma once

#include <stdbool.h>

// In the order of their names, which is how ties between them are broken.
typedef enum {
    STATUS_CANCELLED,
    STATUS_DECLINED,
    STATUS_EXPIRED,
    STATUS_ON_HOLD,
    STATUS_POSTED,
    STATUS_PROCESSING,
    STATUS_RETURNED,
    STATUS_REVERSED,
    STATUS_SCHEDULED,
    STATUS_COUNT
} Status;

#define STATUS_NAMES                                                                               \
    "scheduled, processing, on_hold, declined, cancelled, expired, posted, returned or reversed"

// From this tier on, money has been booked.
enum { TIER_SETTLED = 3, TIER_COUNT = 5 };

const char *status_name(Status status);
int status_tier(Status status);

// In any letter case.
bool status_find(const char *name, Status *status);
