#include "cmd/steps/search.h"

#include <limits.h>
#include <unistd.h>

#include "cmd/cli/flags.h"

const struct flag flag_binary_path = {
    "binary-path", 0, "DIRS",
    "look for binaries in these directories, files and archives, before PPROF_BINARY_PATH"};
static const struct flag flag_offline = {"offline", 0, NULL,
                                         "fetch nothing, even if DEBUGINFOD_URLS is set"};

const struct flag *const search_flags[] = {&flag_binary_path, &flag_offline, NULL};

/* Up to the first colon, unless a longer stretch is the name of something that exists. */
static size_t entry_length(const char *list)
{
    const size_t shortest = strcspn(list, ":");
    for (size_t length = strnlen(list, PATH_MAX); shortest && length > shortest; length--) {
        if (list[length] && list[length] != ':')
            continue;
        AUTO_FREE char *entry = xstrndup(list, length);
        if (access(entry, F_OK) == 0)
            return length;
    }
    return shortest;
}

static void add_entries(text_list *path, const char *list)
{
    while (list && *list) {
        const size_t length = entry_length(list);
        if (length)
            vec_push(path, xstrndup(list, length));
        list += length + (list[length] == ':');
    }
}

void search_read_path(const struct invocation *invocation, text_list *path)
{
    vec_each (given, &invocation->flags)
        if (given->flag == &flag_binary_path)
            add_entries(path, given->value);
    add_entries(path, getenv("PPROF_BINARY_PATH"));
}

struct error *search_open(const struct invocation *invocation, enum search_reach reach,
                          struct finder **finder)
{
    SCOPED(text_list_deinit) text_list path = {0};
    search_read_path(invocation, &path);
    const char *inherited = getenv("PPROF_BINARY_PATH");
    *finder = finder_create(&(struct finder_options){
        .path = &path,
        .home = getenv("HOME"),
        .uses_default_directory = !inherited || !*inherited,
        .may_fetch = reach == SEARCH_NETWORK && !flag_given(invocation, &flag_offline),
        .observer = &invocation->console->observer,
    });
    return NULL;
}
