#include "lib/kernel/kernel_frames.h"

#include "lib/base/text.h"
#include "lib/elf/identity.h"
#include "lib/kernel/host.h"
#include "lib/profile/conventions.h"

#define PAGE_BYTES 4096
/* Before Linux 5.3, perf stretched the kernel's mapping to the modules or the end of memory. */
#define LARGEST_KERNEL (UINT64_C(128) << 20)
/* A shorter list is an excerpt, whose extent says nothing. */
#define FEWEST_SYMBOLS_OF_A_KERNEL 1000

struct naming {
    struct profile *profile;
    const struct kallsyms *kallsyms;
    const char *list_name;
    const struct observer *observer;
    bool is_host;
    bool has_same_build_id;
    bool is_same_boot;
    const char *only_build_id; /* Or NULL. */
};

/* How a mapping's addresses are looked up. */
struct plan {
    bool is_usable;
    uint64_t shift; /* From the recording's addresses to the list's. */
    char *module;
};

/* perf ends the kernel's mapping at one of these, so its size is a fingerprint of the build. */
static bool extent_fits(const struct naming *naming, const struct pprof_mapping *mapping,
                        uint64_t shift)
{
    if (naming->has_same_build_id || mapping->limit - mapping->file_offset > LARGEST_KERNEL ||
        kallsyms_count(naming->kallsyms) < FEWEST_SYMBOLS_OF_A_KERNEL)
        return true;
    const uint64_t text_end = kallsyms_address_of(naming->kallsyms, "_etext");
    const uint64_t data_end = kallsyms_address_of(naming->kallsyms, "_edata");
    return !text_end || text_end == mapping->limit + shift || data_end == mapping->limit + shift;
}

static struct plan plan_kernel(const struct naming *naming, const struct pprof_mapping *mapping)
{
    const char *anchor =
        profile_text(naming->profile, mapping->file) + strlen(KERNEL_MAPPING_PREFIX);
    const uint64_t listed = kallsyms_address_of(naming->kallsyms, *anchor ? anchor : "_text");
    if (!mapping->file_offset && naming->is_same_boot)
        return (struct plan){.is_usable = true};
    if (!mapping->file_offset && !naming->is_host) {
        observer_tell(naming->observer, NOTICE_WARNING,
                      "the recording does not say where the kernel was loaded, so its names are "
                      "right only if %s is from the same boot",
                      naming->list_name);
        return (struct plan){.is_usable = true};
    }
    const uint64_t shift = listed - mapping->file_offset;
    /* Without a build ID, only its being in the same place shows the running kernel to be it. */
    const bool can_shift = !naming->is_host || naming->has_same_build_id;
    const bool is_comparable = listed && mapping->file_offset && shift % PAGE_BYTES == 0 &&
                               listed >> 63 == mapping->file_offset >> 63 && (can_shift || !shift);
    if (!is_comparable || !extent_fits(naming, mapping, shift)) {
        observer_tell(naming->observer, NOTICE_WARNING,
                      "%s cannot be matched to the recorded kernel, so it names nothing; %s",
                      naming->list_name,
                      mapping->file_offset ? "copy /proc/kallsyms from the device that was recorded"
                                           : "record as root, or give --kallsyms from that boot");
        return (struct plan){0};
    }
    return (struct plan){.is_usable = true, .shift = shift};
}

static struct plan plan_module(const struct naming *naming, const struct pprof_mapping *mapping)
{
    struct plan plan = {.module = kernel_module_name(profile_text(naming->profile, mapping->file))};
    const uint64_t listed = kallsyms_module_start(naming->kallsyms, plan.module);
    plan.is_usable = listed >= mapping->start && listed - mapping->start < PAGE_BYTES;
    if (plan.is_usable && naming->is_host && mapping->build_id) {
        AUTO_FREE char *loaded = host_module_build_id(plan.module);
        plan.is_usable =
            loaded && build_id_matches(profile_text(naming->profile, mapping->build_id), loaded);
    }
    return plan;
}

static struct plan plan_mapping(const struct naming *naming, const struct pprof_mapping *mapping)
{
    const char *build_id = profile_text(naming->profile, mapping->build_id);
    if (naming->only_build_id &&
        !(mapping->file_offset && build_id_matches(naming->only_build_id, build_id)))
        return (struct plan){0};
    switch (code_kind_of(profile_text(naming->profile, mapping->file))) {
    case CODE_KERNEL:
        return plan_kernel(naming, mapping);
    case CODE_KERNEL_MODULE:
        return plan_module(naming, mapping);
    default:
        return (struct plan){0};
    }
}

static void name_location(const struct naming *naming, const struct plan *plan,
                          struct pprof_location *location)
{
    struct kernel_symbol symbol;
    if (!kallsyms_find(naming->kallsyms, location->address + plan->shift, &symbol) ||
        !text_equals(symbol.module ? symbol.module : "", plan->module ? plan->module : ""))
        return;
    AUTO_FREE char *name = text_to_utf8(symbol.name, strlen(symbol.name));
    profile_name_location(naming->profile, location, name);
    profile_mapping(naming->profile, location->mapping)->has_functions = true;
}

static void name_frames(const struct naming *naming)
{
    struct profile *profile = naming->profile;
    AUTO_FREE struct plan *plans = xcalloc(profile->mappings.count, sizeof *plans);
    AUTO_FREE bool *is_planned = xcalloc(profile->mappings.count, sizeof *is_planned);
    vec_each (location, &profile->locations) {
        if (!location->mapping || location->line_count)
            continue;
        const size_t index = location->mapping - 1;
        if (!is_planned[index])
            plans[index] = plan_mapping(naming, &profile->mappings.items[index]);
        is_planned[index] = true;
        if (plans[index].is_usable)
            name_location(naming, &plans[index], location);
    }
    for (size_t i = 0; i < profile->mappings.count; i++)
        free(plans[i].module);
}

void kernel_frames_name(struct profile *profile, const struct kallsyms *kallsyms,
                        const char *list_name, const struct observer *observer)
{
    name_frames(&(struct naming){profile, kallsyms, list_name, observer, false});
}

void kernel_frames_name_from_same_boot(struct profile *profile, const struct kallsyms *kallsyms,
                                       const char *list_name, const struct observer *observer)
{
    name_frames(&(struct naming){profile, kallsyms, list_name, observer, .has_same_build_id = true,
                                 .is_same_boot = true});
}

void kernel_frames_name_build(struct profile *profile, const struct kallsyms *kallsyms,
                              const char *build_id)
{
    name_frames(&(struct naming){profile, kallsyms, "kallsyms", .has_same_build_id = true,
                                 .only_build_id = build_id});
}

static const struct pprof_mapping *unnamed_kernel_mapping(const struct profile *profile)
{
    vec_each (mapping, &profile->mappings)
        if (!mapping->has_functions &&
            code_kind_of(profile_text(profile, mapping->file)) == CODE_KERNEL)
            return mapping;
    return NULL;
}

void kernel_frames_name_from_host(struct profile *profile, struct host_kallsyms *host,
                                  bool is_from_this_machine, const struct observer *observer)
{
    const struct pprof_mapping *kernel = unnamed_kernel_mapping(profile);
    AUTO_FREE char *running = kernel && kernel->build_id ? host_kernel_build_id() : NULL;
    const bool has_same_build_id =
        running && build_id_matches(profile_text(profile, kernel->build_id), running);
    if (!kernel || (running ? !has_same_build_id : !is_from_this_machine))
        return;
    host_kallsyms_finish(host);
    const struct error *error = host->error;
    if (error)
        observer_tell(observer, NOTICE_WARNING, "kernel frames are not named: %s%s%s",
                      error->message, error->hint ? "; " : "", error->hint ? error->hint : "");
    else
        name_frames(&(struct naming){profile, host->kallsyms, HOST_KALLSYMS, observer, true,
                                     has_same_build_id});
}
