// What a pipeline has done.
#pragma once

#include <stdint.h>

// metrics.def says what most of them mean.
typedef struct {
    uint64_t records, written, refused, empty, excluded;
    uint64_t unknown_members, held_back;
    uint64_t writes, conflicts, reads, retries, stuck;
    uint64_t known;  // of the written records, those that needed no write
    uint64_t splits; // requests that were too large, and were sent again in parts
} PipelineCounters;

// The records that have no outcome yet.
static inline uint64_t pipeline_unfinished(const PipelineCounters *counters) {
    return counters->records - counters->written - counters->refused - counters->empty -
           counters->excluded;
}
