#include "lib/elf/identity.h"

#include <ctype.h>
#include <strings.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/elf/file_private.h"

#define LONGEST_KEY_DIGITS 128 /* What libdebuginfod takes. */
#define NOTE_GO_BUILD_ID 4
#define HASH_BLOCK_BYTES 4096

struct binary_id binary_id_from_text(const char *text)
{
    return text && strchr(text, ':') ? (struct binary_id){.fallback = text}
                                     : (struct binary_id){.gnu = text};
}

struct binary_id binary_id_intern(struct string_pool *pool, struct binary_id id)
{
    return (struct binary_id){pool_keep(pool, id.gnu), pool_keep(pool, id.fallback),
                              pool_keep(pool, id.unlike)};
}

struct binary_id binary_id_of_file(struct elf_file *file)
{
    const char *gnu = elf_file_build_id(file);
    return (struct binary_id){gnu, gnu ? NULL : elf_file_fallback_id(file)};
}

bool build_id_matches(const char *recorded, const char *actual)
{
    if (!recorded || !actual || !*recorded || !*actual)
        return false;
    const size_t recorded_length = strlen(recorded), actual_length = strlen(actual);
    if (strncasecmp(recorded, actual, MIN_OF(recorded_length, actual_length)) != 0)
        return false;
    if (recorded_length == actual_length)
        return true;
    /* Zeros at the end of a full-length ID cannot be told from padding, and are taken off too. */
    if (recorded_length < actual_length)
        return recorded_length == PERF_ID_DIGITS ||
               (actual_length == PERF_ID_DIGITS &&
                strspn(actual + recorded_length, "0") == actual_length - recorded_length);
    return strspn(recorded + actual_length, "0") == recorded_length - actual_length;
}

bool build_id_is_valid(const char *id)
{
    const size_t length = id ? strspn(id, "0123456789abcdefABCDEF") : 0;
    return length >= 2 && length <= 2 * LIMIT_BUILD_ID_BYTES && !id[length];
}

char *identity_key(const char *id)
{
    if (build_id_is_valid(id) && strlen(id) <= LONGEST_KEY_DIGITS) {
        char *key = xstrdup(id);
        for (char *digit = key; *digit; digit++)
            *digit = (char)tolower((unsigned char)*digit);
        return key;
    }
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(id, strlen(id)));
    return text_hex(digest.digest, sizeof digest.digest);
}

static struct cursor take_padded(struct cursor *notes, const uint8_t *start, uint32_t size,
                                 unsigned alignment)
{
    const struct cursor taken = cursor_take(notes, size);
    if (!notes->overrun)
        cursor_skip(notes, MIN_OF((size_t)(start - notes->next) % alignment, notes->left));
    return taken;
}

static struct cursor find_in_notes(struct cursor notes, uint64_t stated_alignment,
                                   const char *owner, uint32_t type)
{
    const unsigned alignment = stated_alignment == 8 ? 8 : 4;
    const uint8_t *start = notes.next;
    while (notes.left) {
        const uint32_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
        const uint32_t note_type = cursor_u32(&notes);
        struct cursor name = take_padded(&notes, start, name_size, alignment);
        const struct cursor contents = take_padded(&notes, start, size, alignment);
        if (!notes.overrun && note_type == type && size <= LIMIT_BUILD_ID_BYTES &&
            text_equals(cursor_string(&name), owner))
            return contents;
    }
    return (struct cursor){0};
}

/* Empty if there is none. */
static struct cursor find_note(const struct elf_file *file, const char *owner, uint32_t type)
{
    struct cursor found = {0};
    vec_each (section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        if (!found.left && header->sh_type == SHT_NOTE)
            found = find_in_notes(file_part(file, header->sh_offset, header->sh_size),
                                  header->sh_addralign, owner, type);
    }
    vec_each (segment, &file->segments) {
        if (found.left || segment->p_type != PT_NOTE)
            continue;
        /* mold puts notes of both alignments in one segment. */
        const struct cursor notes = file_part(file, segment->p_offset, segment->p_filesz);
        found = find_in_notes(notes, segment->p_align, owner, type);
        if (!found.left)
            found = find_in_notes(notes, 4, owner, type);
    }
    return found;
}

/* A DWARF 5 supplementary file has no note, and is known by the checksum in .debug_sup. */
static struct cursor supplement_checksum(struct elf_file *file)
{
    struct elf_section section = {0};
    elf_file_section(file, ".debug_sup", &section);
    cursor_skip(&section.bytes, 2);
    const bool is_supplement = cursor_u8(&section.bytes);
    cursor_string(&section.bytes);
    const uint64_t size = cursor_varint(&section.bytes);
    return cursor_take(&section.bytes, is_supplement && size <= LIMIT_BUILD_ID_BYTES ? size : 0);
}

char *identity_read_build_id(struct elf_file *file)
{
    struct cursor id = find_note(file, ELF_NOTE_GNU, NT_GNU_BUILD_ID);
    if (!id.left)
        id = supplement_checksum(file);
    /* All zeros is a place that was reserved and never filled. */
    for (size_t i = 0; i < id.left; i++)
        if (id.next[i])
            return text_hex(id.next, id.left);
    return NULL;
}

static char *go_build_id(const struct elf_file *file)
{
    const struct cursor note = find_note(file, "Go", NOTE_GO_BUILD_ID);
    if (!note.left)
        return NULL;
    AUTO_FREE char *id = xstrndup((const char *)note.next, note.left);
    for (const char *c = id; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("/_-", *c))
            return NULL;
    /* The go command joins hashes with slashes. Bazel gives every build the ID "redacted". */
    return strchr(id, '/') ? xasprintf(FALLBACK_ID_GO "%s", id) : NULL;
}

/* lld fills the gaps between sections with a trap instruction, which strip turns into zeros. */
static const char *trap_bytes(unsigned machine)
{
    switch (machine) {
    case EM_386:
    case EM_X86_64:
        return "\xcc";
    case EM_ARM:
    case EM_AARCH64:
        return "\xd4";
    case EM_PPC:
    case EM_PPC64:
        return "\x7f\xe0\x08";
    case EM_MIPS:
        return "\xef";
    default:
        return "";
    }
}

static void blank_part(uint8_t *block, uint64_t block_offset, size_t block_size, uint64_t offset,
                       uint64_t size)
{
    const uint64_t start = MAX_OF(offset, block_offset);
    const uint64_t end = MIN_OF(offset + size, block_offset + block_size);
    if (start < end)
        memset(block + (start - block_offset), 0, (size_t)(end - start));
}

/* Zeroes what strip may rewrite: the headers, where they lie among the code, and the gaps. */
static void blank_unstable_bytes(const struct elf_file *file, uint8_t *block, uint64_t offset,
                                 size_t size)
{
    const GElf_Ehdr *header = &file->header;
    blank_part(block, offset, size, 0, header->e_ehsize);
    blank_part(block, offset, size, header->e_phoff,
               (uint64_t)header->e_phnum * header->e_phentsize);
    blank_part(block, offset, size, header->e_shoff,
               (uint64_t)header->e_shnum * header->e_shentsize);
    for (const char *trap = trap_bytes(header->e_machine); *trap; trap++) {
        const uint8_t filler = (uint8_t)*trap;
        for (size_t i = 0; i < HASH_BLOCK_BYTES; i++)
            block[i] = block[i] == filler ? 0 : block[i];
    }
}

/*
 * Hashes each aligned block that is not blank, with its address. So the hash does not depend on
 * where strip lets the segment start and end, nor on section headers, which sstrip removes.
 */
static void hash_segment(const struct elf_file *file, const GElf_Phdr *segment, XXH3_state_t *state)
{
    static const uint8_t blank[HASH_BLOCK_BYTES];
    struct cursor code = file_part(file, segment->p_offset, segment->p_filesz);
    const struct cursor whole = code;
    for (uint64_t address = segment->p_vaddr; code.left;) {
        uint8_t block[HASH_BLOCK_BYTES] = {0};
        const size_t skipped = address % HASH_BLOCK_BYTES;
        const size_t size = MIN_OF(code.left, HASH_BLOCK_BYTES - skipped);
        memcpy(block + skipped, code.next, size);
        cursor_skip(&code, size);
        const uint64_t offset = segment->p_offset + (address - segment->p_vaddr) - skipped;
        blank_unstable_bytes(file, block, offset, sizeof block);
        if (memcmp(block, blank, sizeof block) != 0) {
            XXH64_canonical_t place;
            XXH64_canonicalFromHash(&place, address - skipped);
            XXH3_128bits_update(state, &place, sizeof place);
            XXH3_128bits_update(state, block, sizeof block);
        }
        address += size;
    }
    file_release_part(file, whole);
}

static char *code_hash(const struct elf_file *file)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    uint64_t total = 0;
    vec_each (segment, &file->segments) {
        if (!segment_is_code(segment))
            continue;
        /* More code than file means that segments overlap, or that the file is cut short. */
        if (segment->p_filesz > file->bytes.left - total)
            return NULL;
        total += segment->p_filesz;
        hash_segment(file, segment, &state);
    }
    if (!total)
        return NULL;
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_digest(&state));
    AUTO_FREE char *digits = text_hex(digest.digest, sizeof digest.digest);
    return xasprintf(FALLBACK_ID_CODE "%s", digits);
}

const char *elf_file_fallback_id(struct elf_file *file)
{
    if (!file->knows_fallback_id) {
        file->knows_fallback_id = true;
        file->fallback_id = go_build_id(file);
        if (!file->fallback_id && file->has_code)
            file->fallback_id = code_hash(file);
    }
    return file->fallback_id;
}
