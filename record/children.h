/* The processes below those that -p names, which were there before the recording began. */
#pragma once

#include "record/host/proc.h"

/* Appends the descendants of these processes, parents first. We are never among them. */
void children_list(const id_list *parents, id_list *descendants);

struct watched_child {
    uint32_t pid;
    uint64_t start_ticks; /* Tells it from a later process with its ID. */
    uint64_t first_nanos, last_nanos;
};

/* Measures the CPU time of children that are not recorded. A zeroed one has none. */
struct child_watch {
    VEC(struct watched_child) children;
};

void child_watch_begin(struct child_watch *watch, const id_list *pids);
/* A child that ends takes its times with it, so call this now and then. */
void child_watch_update(struct child_watch *watch);
/* What they have used since the beginning. */
uint64_t child_watch_nanos(const struct child_watch *watch);
void child_watch_deinit(struct child_watch *watch);
