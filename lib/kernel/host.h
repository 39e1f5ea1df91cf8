/* What the running kernel says of itself. Away from Linux, each of these gives NULL. */
#pragma once

#include "lib/elf/file.h"

/* The GNU build ID of the kernel, or of a loaded module, in hex. The caller frees it. */
char *host_kernel_build_id(void);
char *host_module_build_id(const char *module);

/* A copy of this process's vDSO. */
struct elf_file *host_vdso(void);
