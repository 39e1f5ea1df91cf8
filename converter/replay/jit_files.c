#include "converter/replay/jit_files.h"

#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/lines.h"

/* Frees the path unless it is a regular file's. */
static char *if_present(char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        return path;
    free(path);
    return NULL;
}

static char *find_in_search_path(const text_list *search_path, const char *recorded_path)
{
    const char *name = path_base_name(recorded_path);
    for (size_t i = 0; search_path && i < search_path->count; i++) {
        const char *entry = search_path->items[i];
        char *found = text_equals(path_base_name(entry), name) ? if_present(xstrdup(entry)) : NULL;
        found = found ? found : if_present(xasprintf("%s/%s", entry, name));
        found = found ? found : if_present(xasprintf("%s/%s", entry, recorded_path));
        if (found)
            return found;
    }
    return NULL;
}

/* The process's ID in its own namespace; 0 unless one of its ID and name is running here. */
static uint32_t own_pid_if_running(const struct process *process)
{
    AUTO_FREE char *path = xasprintf("/proc/%" PRIu32 "/status", process->pid);
    AUTO_VEC byte_buffer text = {0};
    error_destroy(file_read_all(path, MIB, &text));
    uint64_t own_pid = process->pid;
    bool has_same_name = false;
    struct lines lines = lines_over(&text);
    for (char *line; (line = lines_next(&lines));) {
        const char *key = lines_cut_word(&line);
        has_same_name |= text_equals(key, "Name:") && text_equals(line, process->name);
        while (text_equals(key, "NSpid:") && *line)
            text_parse_decimal(lines_cut_word(&line), &own_pid);
    }
    return has_same_name ? (uint32_t)own_pid : 0;
}

static char *through_own_root(const struct process *process, const char *path)
{
    return if_present(xasprintf("/proc/%" PRIu32 "/root/%s", process->pid, path));
}

static char *map_path(uint32_t pid)
{
    return xasprintf("/tmp/perf-%" PRIu32 ".map", pid);
}

char *jit_files_find_map(struct jit_search search, const struct process *process)
{
    AUTO_FREE char *usual = map_path(process->pid);
    char *found = find_in_search_path(search.search_path, usual);
    if (found || !search.is_same_machine)
        return found;
    const uint32_t own_pid = own_pid_if_running(process);
    AUTO_FREE char *own = map_path(own_pid);
    found = own_pid ? through_own_root(process, own) : NULL;
    return found ? found : if_present(TAKE(usual));
}

char *jit_files_find_dump(struct jit_search search, const struct process *process,
                          const char *mapped_path)
{
    char *found = find_in_search_path(search.search_path, mapped_path);
    if (found || !search.is_same_machine)
        return found;
    found = own_pid_if_running(process) ? through_own_root(process, mapped_path) : NULL;
    return found ? found : if_present(xstrdup(mapped_path));
}
