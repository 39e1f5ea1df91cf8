#include <sys/mman.h>

#include "lib/perfdata/maps_line.h"
#include "record/host/platform.h"
#include "record/host/proc.h"
#include "record/tasks/snapshot.h"
#include "tests/support/support.h"

Test(host, a_cpu_list_leaves_out_offline_cpus)
{
    AUTO_VEC cpu_list cpus = {0};
    cr_assert(cpu_list_parse("0-1,4,6-7", &cpus));
    const int expected[] = {0, 1, 4, 6, 7};
    cr_assert_eq(cpus.count, COUNT_OF(expected));
    cr_assert_arr_eq(cpus.items, expected, sizeof expected);
    cr_assert_not(cpu_list_parse("0-", &cpus));
    cr_assert_not(cpu_list_parse("0-99999999999", &cpus));
}

Test(host, a_field_is_found_only_at_the_start_of_a_line)
{
    AUTO_FREE char *value = proc_field("Name:\tTgid: 9\nTgid:\t12\nPid:\t13\n", "Tgid:");
    cr_assert_str_eq(value, "12");
    cr_assert_null(proc_field("Name:\tx\n", "Tgid:"));
}

Test(host, a_mapping_keeps_the_spaces_in_its_path)
{
    struct memory_mapping mapping;
    const char *path;
    cr_assert(
        maps_line_parse("7f00-9000 r-xp 00002000 103:0a 77    /my app (deleted)", &mapping, &path));
    cr_assert_str_eq(path, "/my app (deleted)");
    cr_assert(mapping.start == 0x7f00 && mapping.end == 0x9000 && mapping.file_offset == 0x2000);
    cr_assert(mapping.identity.major == 0x103 && mapping.identity.minor == 10 &&
              mapping.identity.inode == 77);
    cr_assert_eq(mapping.protection, PROT_READ | PROT_EXEC);
    cr_assert(maps_line_parse("1000-2000 rwxp 00000000 00:00 0 ", &mapping, &path));
    cr_assert_str_eq(path, "//anon");
    cr_assert_not(maps_line_parse("1000-2000 rwxp", &mapping, &path));
}
