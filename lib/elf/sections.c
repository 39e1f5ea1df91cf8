/* Section headers and contents. We inflate sections ourselves: libelf 0.188 knows no zstd. */
#include <libdeflate.h>
#include <sys/mman.h>
#include <time.h>
#include <zstd.h>

#include "lib/base/background.h"
#include "lib/base/limits.h"
#include "lib/base/parallel.h"
#include "lib/base/text.h"
#include "lib/elf/file_private.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define SMALLEST_ATTENDED (32 * MIB)
#define ATTENDED_STEP (4 * MIB)
#define ATTENDANT_PAUSE_NANOS 5000000

struct packed_section {
    uint32_t method;
    uint64_t plain_size;
    struct cursor bytes;
};

static bool has_contents(const GElf_Shdr *header)
{
    return header->sh_type != SHT_NOBITS && header->sh_type != SHT_NULL && header->sh_size > 0;
}

static struct cursor stored_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    return has_contents(header) ? file_part(file, header->sh_offset, header->sh_size)
                                : file_part(file, 0, 0);
}

static void name_sections(struct elf_file *file)
{
    size_t index;
    if (elf_getshdrstrndx(file->handle, &index) != 0 || index >= file->sections.count)
        return;
    struct cursor names = stored_bytes(file, &file->sections.items[index].header);
    while (names.left && names.next[names.left - 1])
        names.left--;
    vec_each (section, &file->sections)
        if (section->header.sh_name < names.left)
            section->name = (const char *)names.next + section->header.sh_name;
}

void sections_read_headers(struct elf_file *file)
{
    const GElf_Ehdr *header = &file->header;
    file->is_cut_short =
        header->e_shoff && header->e_shnum &&
        file_part(file, header->e_shoff, (uint64_t)header->e_shnum * header->e_shentsize).overrun;
    size_t count;
    if (!header->e_shoff || elf_getshdrnum(file->handle, &count) != 0 || count > LIMIT_SECTIONS)
        return;
    for (size_t i = 0; i < count; i++) {
        struct file_section section = {.name = ""};
        if (!gelf_getshdr(elf_getscn(file->handle, i), &section.header))
            break;
        vec_push(&file->sections, section);
    }
    name_sections(file);
}

/* Reads the standard compression header, or the older GNU one. False if there is neither. */
static bool read_packing(const struct elf_file *file, const struct file_section *section,
                         struct packed_section *packed)
{
    struct cursor bytes = section->bytes;
    if (section->header.sh_flags & SHF_COMPRESSED) {
        const unsigned word_size = elf_file_word_size(file);
        packed->method = cursor_u32(&bytes);
        cursor_skip(&bytes, word_size - 4);
        packed->plain_size = cursor_word(&bytes, word_size);
        cursor_skip(&bytes, word_size);
    } else {
        const uint8_t *magic = cursor_bytes(&bytes, 4);
        if (!text_starts_with(section->name, ".zdebug") || !magic || memcmp(magic, "ZLIB", 4) != 0)
            return false;
        bytes.big_endian = true;
        packed->method = ELFCOMPRESS_ZLIB;
        packed->plain_size = cursor_u64(&bytes);
    }
    packed->bytes = bytes;
    return true;
}

static bool unpack(const struct packed_section *packed, uint8_t *plain, size_t size)
{
    const struct cursor *bytes = &packed->bytes;
    if (packed->method == ELFCOMPRESS_ZSTD)
        return ZSTD_decompress(plain, size, bytes->next, bytes->left) == size;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        out_of_memory();
    const enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, bytes->next, bytes->left, plain, size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS;
}

/*
 * libdeflate is over twice as fast as zlib, but does a section in one call. Meanwhile this has the
 * kernel supply the output's pages, which is a quarter of the time, and take back the input's.
 */
struct attendant {
    const struct elf_file *file;
    struct cursor packed;
    uint8_t *plain;
    size_t size;
    atomic_bool is_done;
};

static void *attend(void *argument)
{
    struct attendant *attendant = argument;
    for (size_t done = -(uintptr_t)attendant->plain % ATTENDED_STEP; !attendant->is_done;
         done += ATTENDED_STEP) {
#ifdef MADV_POPULATE_WRITE
        if (done + ATTENDED_STEP <= attendant->size)
            (void)madvise(attendant->plain + done, ATTENDED_STEP, MADV_POPULATE_WRITE);
#endif
        if (done >= attendant->size) {
            nanosleep(&(struct timespec){.tv_nsec = ATTENDANT_PAUSE_NANOS}, NULL);
            done = attendant->size;
        }
        file_release_part(attendant->file, attendant->packed);
    }
    return NULL;
}

static bool unpack_attended(const struct elf_file *file, const struct packed_section *packed,
                            uint8_t *plain, size_t size)
{
    struct attendant attendant = {file, packed->bytes, plain, size};
    pthread_t thread;
    const bool is_attended = size >= SMALLEST_ATTENDED && thread_start(&thread, attend, &attendant);
    const bool is_whole = unpack(packed, plain, size);
    attendant.is_done = true;
    if (is_attended)
        pthread_join(thread, NULL);
    return is_whole;
}

/* The allowance is the whole file's, since any number of headers can claim the same bytes. */
static bool may_grow_by(struct elf_file *file, uint64_t size)
{
    const uint64_t limit = MIN_OF(
        LIMIT_SECTION_FREE_BYTES + (uint64_t)file->bytes.left * LIMIT_SECTION_RATIO, SIZE_MAX / 4);
    return size <= limit && atomic_load(&file->inflated_bytes) <= limit &&
           atomic_fetch_add(&file->inflated_bytes, (size_t)size) + size <= limit;
}

/* Like the next function, returns the damage, or NULL. */
static const char *inflate_section(struct elf_file *file, struct file_section *section,
                                   const struct packed_section *packed)
{
    if (packed->method != ELFCOMPRESS_ZLIB && packed->method != ELFCOMPRESS_ZSTD)
        return "a section is compressed in an unknown way";
    if (!may_grow_by(file, packed->plain_size))
        return "a compressed section claims an implausible size";
    const size_t size = (size_t)packed->plain_size;
    AUTO_FREE uint8_t *plain = xmalloc(size + 1);
    const bool is_whole = !packed->bytes.overrun && unpack_attended(file, packed, plain, size);
    file_release_part(file, packed->bytes);
    if (!is_whole)
        return "a compressed section is damaged";
    plain[size] = 0; /* Ends a string that libdw would otherwise follow past the section. */
    section->copy = TAKE(plain);
    section->bytes = cursor_over(section->copy, size, file->bytes.big_endian);
    return NULL;
}

static const char *load_contents(struct elf_file *file, size_t index)
{
    struct file_section *section = &file->sections.items[index];
    section->bytes = stored_bytes(file, &section->header);
    if (section->bytes.overrun)
        return "a section lies outside the file";
    struct packed_section packed;
    if (read_packing(file, section, &packed)) {
        const char *damage = inflate_section(file, section, &packed);
        if (damage)
            return damage;
    }
    if (file->header.e_type != ET_REL || !strstr(section->name, "debug_") || !section->bytes.left ||
        text_ends_with(section->name, ".dwo"))
        return NULL;
    if (!section->copy)
        section->bytes.next = section->copy = xmemdup(section->bytes.next, section->bytes.left);
    return kernel_module_relocate(file, index, section->copy, section->bytes.left)
               ? NULL
               : "its debug sections have relocations of an unknown kind";
}

struct cursor elf_file_section_bytes(struct elf_file *file, size_t index)
{
    if (index >= file->sections.count)
        return file_part(file, 0, 0);
    struct file_section *section = &file->sections.items[index];
    if (!section->is_loaded) {
        section->is_loaded = true;
        section->damage = load_contents(file, index);
        if (section->damage)
            section->bytes = file_part(file, 0, 0);
    }
    return section->bytes;
}

/* 0, the null section, if there is none. */
static size_t index_of(const struct elf_file *file, const char *name)
{
    const bool may_be_renamed = text_starts_with(name, ".debug_");
    for (size_t i = 1; i < file->sections.count; i++) {
        const struct file_section *section = &file->sections.items[i];
        if (has_contents(&section->header) &&
            (text_equals(section->name, name) ||
             (may_be_renamed && text_starts_with(section->name, ".z") &&
              text_equals(section->name + 2, name + 1))))
            return i;
    }
    return 0;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    return index_of(file, name) != 0;
}

bool elf_file_section(struct elf_file *file, const char *name, struct elf_section *section)
{
    const size_t index = index_of(file, name);
    if (!index || !elf_file_section_bytes(file, index).left)
        return false;
    const struct file_section *found = &file->sections.items[index];
    *section = (struct elf_section){found->bytes, found->header.sh_addr};
    return true;
}

struct preparation {
    struct elf_file *file;
    VEC(size_t) indexes;
};

static void prepare_one(void *context, size_t position, unsigned worker)
{
    (void)worker;
    const struct preparation *preparation = context;
    elf_file_section_bytes(preparation->file, preparation->indexes.items[position]);
}

void elf_file_prepare_sections(struct elf_file *file, const char *const *names, size_t count,
                               unsigned jobs)
{
    struct preparation preparation = {.file = file};
    for (size_t i = 0; i < count; i++) {
        const size_t index = index_of(file, names[i]);
        if (index)
            vec_push(&preparation.indexes, index);
    }
    parallel_for(file->bytes.left > MIB ? jobs : 1, preparation.indexes.count, prepare_one,
                 &preparation);
    vec_free(&preparation.indexes);
}

size_t elf_file_section_count(const struct elf_file *file)
{
    return file->sections.count;
}

const GElf_Shdr *elf_file_section_header(const struct elf_file *file, size_t index)
{
    return index < file->sections.count ? &file->sections.items[index].header : NULL;
}

const char *elf_file_section_name(const struct elf_file *file, size_t index)
{
    return index < file->sections.count ? file->sections.items[index].name : "";
}
