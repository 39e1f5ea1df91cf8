#include "lib/names/host_kernel.h"

static void *load(void *argument)
{
    struct host_kallsyms *host = argument;
    host->error = kallsyms_load(HOST_KALLSYMS, &host->kallsyms);
    return NULL;
}

void host_kallsyms_start(struct host_kallsyms *host)
{
    if (!host->has_started)
        host->has_started = host->is_running = pthread_create(&host->thread, NULL, load, host) == 0;
}

void host_kallsyms_finish(struct host_kallsyms *host)
{
    if (host->is_running)
        pthread_join(host->thread, NULL);
    else if (!host->has_started)
        load(host);
    host->has_started = true;
    host->is_running = false;
}

void host_kallsyms_deinit(struct host_kallsyms *host)
{
    if (host->is_running)
        host_kallsyms_finish(host);
    kallsyms_destroy(host->kallsyms);
    error_destroy(host->error);
}
