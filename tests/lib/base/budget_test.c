#include "lib/base/budget.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/limits.h"

static bool allows(struct memory_budget budget, uint64_t needed, uint64_t earned)
{
    AUTO(error_destroy) struct error *error = budget_check(budget, needed, earned);
    return !error;
}

Test(budget, input_earns_memory_up_to_the_machines_unless_the_user_chose)
{
    const uint64_t gib = 1024 * MIB;
    const struct memory_budget machine = {8 * gib}, chosen = {8 * gib, true};
    cr_assert(allows(machine, 4 * gib, 4 * gib));
    cr_assert(!allows(machine, 4 * gib, gib));
    cr_assert(!allows(machine, 9 * gib, 100 * gib));
    cr_assert(allows(chosen, 4 * gib, 0));
    cr_assert(!allows(chosen, 9 * gib, 100 * gib));
}

Test(budget, the_least_limit_of_a_cgroup_and_those_above_it_counts)
{
    static const char *const entries[][2] = {
        {"a", NULL},      {"a/memory.max", "5000\n"},
        {"a/b", NULL},    {"a/b/memory.max", "max\n"},
        {"memory", NULL}, {"memory/memory.limit_in_bytes", "7000\n"}};
    char root[] = P_tmpdir "/perfport-test-XXXXXX";
    cr_assert(mkdtemp(root) && chdir(root) == 0);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        FILE *file = entries[i][1] ? fopen(entries[i][0], "w") : NULL;
        cr_assert(file ? fputs(entries[i][1], file) >= 0 && fclose(file) == 0
                       : mkdir(entries[i][0], 0700) == 0);
    }
    cr_expect_eq(budget_of_cgroups("0::/a/b\n", root), 5000);
    cr_expect_eq(budget_of_cgroups("3:cpu:/a\n4:memory:/docker/1\n0::/\n", root), 7000);
    cr_expect_eq(budget_of_cgroups("0::/other\n", root), UINT64_MAX);
    for (size_t i = COUNT_OF(entries); i--;)
        cr_expect_eq(remove(entries[i][0]), 0);
    cr_expect_eq(rmdir(root), 0);
}
