/* The kernel's functions, from /proc/kallsyms or a copy of it. */
#pragma once

#include <stdbool.h>

#include "lib/base/buffer.h"
#include "lib/base/error.h"

struct kernel_symbol {
    uint64_t start, end; /* It runs to the next symbol. */
    const char *name;
    const char *module; /* Without brackets; NULL in the kernel proper. */
};

struct kallsyms;

/* The file may be compressed. Addresses that the kernel hid are an error that says so. */
MUST_CHECK struct error *kallsyms_load(const char *path, struct kallsyms **kallsyms);

/* Takes the contents of `text`, which is left empty. */
MUST_CHECK struct error *kallsyms_parse(const char *name, byte_buffer *text,
                                        struct kallsyms **kallsyms);

/* The function that covers the address. Its strings last as long as `kallsyms`. */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol);

/* The address of a symbol of the kernel proper, such as "_text", or 0. */
uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name);

/* The address of a module's first function, or 0. */
uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module);

/* Whether the last line may be incomplete. It then names nothing. */
bool kallsyms_is_cut_short(const struct kallsyms *kallsyms);

size_t kallsyms_count(const struct kallsyms *kallsyms);

void kallsyms_destroy(struct kallsyms *kallsyms);
DEFINE_AUTO(struct kallsyms *, kallsyms_destroy)

/* "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" are both "snd_pcm". The caller frees it. */
char *kernel_module_name(const char *path);
