#include "lib/space/container.h"

#include "lib/base/text.h"

#define HEX_DIGITS "0123456789abcdef"
#define CONTAINER_ID_LENGTH 64
#define FARGATE_TASK_ID_LENGTH 32

/* "ID", "RUNTIME-ID.scope", or "POD.slice:RUNTIME:ID". */
static char *runtime_id(const char *group)
{
    /* conmon watches a container from a cgroup that bears the container's ID. */
    if (strstr(group, "-conmon-"))
        return NULL;
    for (const char *at = group; *at;) {
        const size_t length = strspn(at, HEX_DIGITS);
        const bool starts_word = at == group || at[-1] == '-' || at[-1] == ':';
        if (length == CONTAINER_ID_LENGTH && starts_word &&
            (!at[length] || text_equals(at + length, ".scope")))
            return xstrndup(at, length);
        at += length ? length : 1;
    }
    return NULL;
}

/* "TASK-NUMBER". */
static char *fargate_id(const char *group)
{
    if (strspn(group, HEX_DIGITS) != FARGATE_TASK_ID_LENGTH || group[FARGATE_TASK_ID_LENGTH] != '-')
        return NULL;
    uint64_t number;
    return text_parse_decimal(group + FARGATE_TASK_ID_LENGTH + 1, &number) ? xstrdup(group) : NULL;
}

char *container_of_cgroup(const char *path)
{
    SCOPED(text_list_deinit) text_list groups = {0};
    text_list_split(&groups, path, '/');
    /* From the end, since containers nest and a container may have cgroups of its own. */
    for (size_t i = groups.count; i-- > 0;) {
        char *id = runtime_id(groups.items[i]);
        id = id ? id : fargate_id(groups.items[i]);
        if (id)
            return id;
    }
    return NULL;
}
