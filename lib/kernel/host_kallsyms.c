#include "lib/kernel/host_kallsyms.h"

static void *load(void *argument)
{
    struct host_kallsyms *host = argument;
    host->error = kallsyms_load(HOST_KALLSYMS, &host->kallsyms);
    host->is_loading = false;
    return NULL;
}

void host_kallsyms_start(struct host_kallsyms *host)
{
    if (host->has_started)
        return;
    host->has_started = true;
    host->is_loading = true;
    background_start(&host->background, load, host);
}

void host_kallsyms_finish(struct host_kallsyms *host)
{
    if (!host->has_started)
        load(host);
    host->has_started = true;
    background_wait(&host->background);
}

void host_kallsyms_deinit(struct host_kallsyms *host)
{
    background_wait(&host->background);
    kallsyms_destroy(host->kallsyms);
    error_destroy(host->error);
}
