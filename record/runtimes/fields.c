#include "record/runtimes/fields.h"

#include <stdio.h>

#include "lib/base/limits.h"

#define LONGEST_TEXT (4 * KIB)
/* It divides every page size, so an aligned piece is readable if its first byte is. */
#define PIECE_SIZE 256

bool fields_suit(const struct elf_file *file)
{
    return elf_file_word_size(file) == sizeof(uint64_t) && !elf_file_bytes(file).big_endian;
}

void fields_refuse(struct interpreter *found, const char *reason)
{
    (void)snprintf(found->refusal, sizeof found->refusal, "%s", reason);
}

uint64_t target_word(uint32_t pid, uint64_t address)
{
    uint64_t word;
    return target_read(pid, address, &word, sizeof word) ? word : 0;
}

char *target_text(uint32_t pid, uint64_t address, uint64_t length)
{
    if (length > LONGEST_TEXT)
        return NULL;
    AUTO_FREE char *text = xcalloc((size_t)length + 1, 1);
    if (!target_read(pid, address, text, (size_t)length) || strlen(text) != length)
        return NULL;
    return TAKE(text);
}

char *target_c_text(uint32_t pid, uint64_t address)
{
    char piece[PIECE_SIZE];
    for (size_t length = 0; length < LONGEST_TEXT;) {
        const size_t size = PIECE_SIZE - (size_t)((address + length) % PIECE_SIZE);
        if (!target_read(pid, address + length, piece, size))
            return NULL;
        const size_t used = strnlen(piece, size);
        length += used;
        if (used < size)
            return target_text(pid, address, length);
    }
    return NULL;
}
