#include "lib/base/budget.h"

#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

/* The smallest share of it that 32-bit kernels commonly give a process. */
#define ADDRESS_SPACE_32_BIT (UINT64_C(2048) * MIB)
#define CONTROL_FILE_BYTES MIB

/* Empty if it cannot be read. The caller frees it. */
static char *read_text(const char *path)
{
    byte_buffer text = {0};
    error_destroy(file_read_all(path, CONTROL_FILE_BYTES, &text));
    return buffer_take_text(&text);
}

/* In a container the mount may be the group itself, so the walk goes on past missing folders. */
static uint64_t least_upwards(const char *mount, const char *group, const char *file)
{
    uint64_t least = UINT64_MAX;
    AUTO_FREE char *folder = xasprintf("%s/", group);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        AUTO_FREE char *path = xasprintf("%s%s/%s", mount, folder, file);
        AUTO_FREE char *text = read_text(path);
        text[strcspn(text, "\n")] = '\0';
        uint64_t limit;
        if (text_parse_decimal(text, &limit))
            least = MIN_OF(least, limit);
    }
    return least;
}

uint64_t budget_of_cgroups(const char *membership, const char *root)
{
    SCOPED(text_list_deinit) text_list lines = {0};
    text_list_split(&lines, membership, '\n');
    AUTO_FREE char *first_version = xasprintf("%s/memory", root);
    uint64_t least = UINT64_MAX;
    vec_each (line, &lines) {
        const char *controller = strstr(*line, ":memory:");
        uint64_t limit = UINT64_MAX;
        if (text_starts_with(*line, "0::"))
            limit = least_upwards(root, *line + strlen("0::"), "memory.max");
        else if (controller)
            limit = least_upwards(first_version, controller + strlen(":memory:"),
                                  "memory.limit_in_bytes");
        least = MIN_OF(least, limit);
    }
    return least;
}

static uint64_t machine_memory(void)
{
    AUTO_FREE char *membership = read_text("/proc/self/cgroup");
    uint64_t least = budget_of_cgroups(membership, "/sys/fs/cgroup");
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    if (pages > 0 && page_size > 0)
        least = MIN_OF(least, (uint64_t)pages * (uint64_t)page_size);
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        least = MIN_OF(least, (uint64_t)space.rlim_cur);
    return SIZE_MAX == UINT32_MAX ? MIN_OF(least, ADDRESS_SPACE_32_BIT) : least;
}

static bool parse_size(const char *text, uint64_t *bytes)
{
    static const char *const units[] = {"", "K", "M", "G", "T"};
    AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789"));
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equals(text + strlen(digits), units[i]))
            return text_parse_decimal(digits, bytes) && *bytes &&
                   !__builtin_mul_overflow(*bytes, UINT64_C(1) << 10 * i, bytes);
    return false;
}

struct error *budget_read(struct memory_budget *budget)
{
    const char *text = getenv(BUDGET_VARIABLE);
    budget->is_chosen = text && *text;
    if (!budget->is_chosen)
        budget->bytes = machine_memory() / 4 * 3;
    else if (!parse_size(text, &budget->bytes))
        return error_hint(error_new(ERROR_USAGE, BUDGET_VARIABLE " is not a size: '%s'", text),
                          "give a whole number with K, M, G or T, such as 512M");
    return NULL;
}

struct error *budget_check(struct memory_budget budget, uint64_t needed, uint64_t earned)
{
    if (budget.bytes && needed > budget.bytes)
        return error_hint(
            error_new(ERROR_LIMIT, "out of memory: it needs over %s", text_size(budget.bytes).text),
            "the limit is %s; " BUDGET_VARIABLE "=SIZE sets it",
            budget.is_chosen ? "the one that was set" : "3/4 of the memory that perfport can have");
    if (!budget.is_chosen && needed > LIMIT_FREE_MEMORY + earned)
        return error_hint(
            error_new(ERROR_LIMIT,
                      "it needs over %s of memory, which is out of proportion to its size",
                      text_size(LIMIT_FREE_MEMORY + earned).text),
            "if that is right, allow it with " BUDGET_VARIABLE "=SIZE, such as 8G");
    return NULL;
}
