/* Naming kernel frames from the kallsyms in perf's build-ID cache, or in `perf archive`'s copy. */
#pragma once

#include "symbolize/account.h"

/*
 * Does nothing unless the row is a kernel's, with frames that no vmlinux has named. Modules are
 * left alone: the list may be years old, and the kernel's build ID does not vouch for them.
 */
void cached_kallsyms_name(struct profile *profile, struct finder *finder,
                          struct binary_account *row);
