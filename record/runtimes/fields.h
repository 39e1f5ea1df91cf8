/* What the files of Ruby, PHP and Perl share: their tables, and reading a 64-bit target. */
#pragma once

#include "record/runtimes/runtime.h"

/* A row of a table that layouts.sh has made. */
struct field_row {
    uint32_t fields[INTERPRETER_FIELDS];
};

/* Whether the file is 64-bit and little-endian, as the tables are. */
bool fields_suit(const struct elf_file *file);
void fields_refuse(struct interpreter *found, const char *reason);

/* 0 if it cannot be read. */
uint64_t target_word(uint32_t pid, uint64_t address);
/* The caller frees it. NULL if it cannot be read, is too long for a name, or holds a NUL. */
char *target_text(uint32_t pid, uint64_t address, uint64_t length);
/* The same, for a text that ends at a NUL. */
char *target_c_text(uint32_t pid, uint64_t address);
