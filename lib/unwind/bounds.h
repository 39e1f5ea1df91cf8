/* Where the function at an address starts and ends, going by unwind tables, which strip keeps. */
#pragma once

#include "lib/base/vec.h"
#include "lib/elf/file.h"

struct bounded_address {
    uint64_t address;    /* At link time. */
    uint64_t offset;     /* The same place in the caller's terms. It is left alone. */
    uint64_t start, end; /* At link time. Both stay 0 if no table covers the address. */
};
typedef VEC(struct bounded_address) bounded_address_list;

/* Sorts the list by address. */
void bounds_find(struct elf_file *code, bounded_address_list *list);

/* False if the file has no such table, as Go's programs do not. */
bool bounds_may_be_found(struct elf_file *code);
