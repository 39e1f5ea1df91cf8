#include "cmd/steps/search.h"

#include "cmd/cli/flags.h"

const struct flag flag_binary_path = {
    "binary-path", 0, "DIRS",
    "look for binaries in these directories, files and archives, before PPROF_BINARY_PATH"};
static const struct flag flag_offline = {"offline", 0, NULL,
                                         "fetch nothing, even if DEBUGINFOD_URLS is set"};

const struct flag *const search_flags[] = {&flag_binary_path, &flag_offline, NULL};

void search_read_path(const struct invocation *invocation, text_list *path)
{
    flag_split(invocation, &flag_binary_path, ':', path);
    const char *inherited = getenv("PPROF_BINARY_PATH");
    if (inherited)
        text_list_split(path, inherited, ':');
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
