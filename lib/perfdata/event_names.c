#include "lib/perfdata/event_names.h"

#include <inttypes.h>

#include "lib/base/memory.h"
#include "lib/perfdata/format.h"

static char *hardware_name(uint32_t config)
{
    static const char *const names[] = {"cycles",
                                        "instructions",
                                        "cache-references",
                                        "cache-misses",
                                        "branches",
                                        "branch-misses",
                                        "bus-cycles",
                                        "stalled-cycles-frontend",
                                        "stalled-cycles-backend",
                                        "ref-cycles"};
    return config < COUNT_OF(names) ? xstrdup(names[config])
                                    : xasprintf("hardware-%" PRIu32, config);
}

static char *software_name(uint64_t config)
{
    static const char *const names[] = {
        "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
        "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
        "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};
    return config < COUNT_OF(names) ? xstrdup(names[config])
                                    : xasprintf("software-%" PRIu64, config);
}

static char *cache_name(uint32_t config)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const counts[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};
    const uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, misses = config >> 16;
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(counts) || misses > 1)
        return xasprintf("cache-%#" PRIx32, config);
    return xasprintf("%s-%s", caches[cache], counts[operation][misses]);
}

/* On a hybrid CPU, the top half of the config is the number of the kind of core. */
static char *generic_name(uint32_t type, uint64_t config)
{
    AUTO_FREE char *name = (type == EVENT_CACHE ? cache_name : hardware_name)((uint32_t)config);
    return config >> 32 ? xasprintf("cpu_%" PRIu64 "/%s/", config >> 32, name) : TAKE(name);
}

char *event_default_name(uint32_t type, uint64_t config)
{
    switch (type) {
    case EVENT_HARDWARE:
    case EVENT_CACHE:
        return generic_name(type, config);
    case EVENT_SOFTWARE:
        return software_name(config);
    case EVENT_TRACEPOINT:
        return xasprintf("tracepoint-%" PRIu64, config);
    case EVENT_RAW:
        return xasprintf("r%" PRIx64, config);
    case EVENT_BREAKPOINT:
        return xstrdup("breakpoint");
    default:
        return xasprintf("pmu-%" PRIu32 "-%#" PRIx64, type, config);
    }
}
