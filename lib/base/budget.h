/* How much memory one profile or one conversion may take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/base/error.h"

#define BUDGET_VARIABLE "PERFPORT_MEMORY_LIMIT"

/* A zeroed one knows nothing of the machine, and only stops bombs. */
struct memory_budget {
    uint64_t bytes;
    bool is_chosen; /* By the user, who thereby vouches for the input. */
};

/*
 * What BUDGET_VARIABLE says, or else three quarters of the least of physical memory, the limits of
 * our cgroups, RLIMIT_AS and the address space.
 */
MUST_CHECK struct error *budget_read(struct memory_budget *budget);

/*
 * The least memory limit of the cgroups that `membership` lists, as /proc/self/cgroup does, and of
 * those above them. They are mounted at `root`. UINT64_MAX if there is none.
 */
uint64_t budget_of_cgroups(const char *membership, const char *root);

/*
 * An ERROR_LIMIT if `needed` is over the budget. So that a bomb is stopped early on a large machine
 * too, input gets only LIMIT_FREE_MEMORY beyond what it has `earned` by its size.
 */
MUST_CHECK struct error *budget_check(struct memory_budget budget, uint64_t needed,
                                      uint64_t earned);
