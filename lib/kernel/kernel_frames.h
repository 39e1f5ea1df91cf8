/*
 * Naming a profile's kernel and module frames from kallsyms. Named frames are left alone.
 *
 * The rest of this folder has what the kernel alone can name. kallsyms.h parses a list of symbols,
 * host_kallsyms.h loads the running kernel's, host.h gives that kernel's build IDs and vDSO, and
 * vdso.h names addresses in a vDSO.
 */
#pragma once

#include "lib/base/observer.h"
#include "lib/kernel/host_kallsyms.h"
#include "lib/profile/profile.h"

/*
 * The list may come from a later boot: KASLR is undone for the kernel, and a module is named only
 * if it is where it was. A list that is plainly another kernel's names nothing, with a warning.
 */
void kernel_frames_name(struct profile *profile, const struct kallsyms *kallsyms,
                        const char *list_name, const struct observer *observer);

/* The same from a list that came with the recording, so that the kernel cannot have moved. */
void kernel_frames_name_from_same_boot(struct profile *profile, const struct kallsyms *kallsyms,
                                       const char *list_name, const struct observer *observer);

/*
 * The same for the kernel with this build ID alone, which the list is known to be of. Without a
 * recorded load address it names nothing, since the list may be from any boot.
 */
void kernel_frames_name_build(struct profile *profile, const struct kallsyms *kallsyms,
                              const char *build_id);

/*
 * The same from the running kernel, if its build ID is the profile's. Where there is no ID, the
 * profile must be from this machine, and the kernel must still be where it was.
 */
void kernel_frames_name_from_host(struct profile *profile, struct host_kallsyms *host,
                                  bool is_from_this_machine, const struct observer *observer);
