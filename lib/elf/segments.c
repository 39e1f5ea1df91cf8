/* Program headers: how file offsets, link-time addresses and mappings relate. */
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/elf/file_private.h"

#define HUGE_PAGE_SIZE (2 * MIB)

static const uint64_t page_sizes[] = {4 * KIB, 16 * KIB, 64 * KIB};

/* A debug file keeps the headers of its code sections, but as sections with no contents. */
static bool holds_code(const struct elf_file *file)
{
    bool has_hollow_code = false;
    vec_each (section, &file->sections) {
        if (!section_is_code(&section->header) || !section->header.sh_size)
            continue;
        if (section->header.sh_type != SHT_NOBITS)
            return true;
        has_hollow_code = true;
    }
    vec_each (segment, &file->segments)
        if (segment_is_code(segment) && segment->p_filesz)
            return !has_hollow_code;
    return false;
}

static bool a_section_starts_at(const struct elf_file *file, uint64_t address)
{
    vec_each (section, &file->sections)
        if ((section->header.sh_flags & SHF_ALLOC) && section->header.sh_size &&
            section->header.sh_addr == address)
            return true;
    return false;
}

/* All of a segment is in the file, up to its zeroed data. */
static uint64_t stored_size(const struct elf_file *file, const GElf_Phdr *segment)
{
    uint64_t size = segment->p_memsz;
    vec_each (section, &file->sections)
        if (text_equals(section->name, ".bss") && section->header.sh_addr >= segment->p_vaddr)
            return MIN_OF(size, section->header.sh_addr - segment->p_vaddr);
    return size;
}

/*
 * objcopy empties a debug file's segments and moves them, but keeps their addresses, sizes in
 * memory and alignments. Linkers put each segment at the first offset after the last one that
 * agrees with its address modulo the alignment, so doing the same gives the original offsets.
 */
static void infer_original_offsets(struct elf_file *file)
{
    const GElf_Ehdr *header = &file->header;
    uint64_t next = 0;
    bool is_first = true;
    vec_each (segment, &file->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (is_first && a_section_starts_at(file, segment->p_vaddr))
            next = header->e_ehsize + (uint64_t)header->e_phnum * header->e_phentsize;
        is_first = false;
        const uint64_t alignment = MAX_OF(segment->p_align, page_sizes[0]);
        segment->p_offset = next + ((segment->p_vaddr - next) & (alignment - 1));
        segment->p_filesz =
            segment_is_code(segment) ? segment->p_memsz : stored_size(file, segment);
        next = segment->p_offset + segment->p_filesz;
    }
    file->offsets_are_inferred = true;
}

static int compare_ranges(const void *a, const void *b)
{
    const struct code_range *one = a, *other = b;
    return one->start != other->start ? COMPARE(one->start, other->start)
                                      : COMPARE(one->end, other->end);
}

static void list_code_ranges(struct elf_file *file)
{
    vec_each (section, &file->sections) {
        const GElf_Shdr *header = &section->header;
        const bool is_placed = header->sh_addr || file->header.e_type != ET_REL;
        if (section_is_code(header) && header->sh_size && is_placed)
            vec_push(&file->code_ranges,
                     (struct code_range){header->sh_addr, header->sh_addr + header->sh_size});
    }
    if (file->code_ranges.count == 0)
        vec_each (segment, &file->segments)
            if (segment_is_code(segment))
                vec_push(&file->code_ranges, (struct code_range){
                                                 segment->p_vaddr,
                                                 segment->p_vaddr + segment->p_memsz,
                                             });
    vec_sort(&file->code_ranges, compare_ranges);
}

void segments_read_headers(struct elf_file *file)
{
    size_t count;
    if (elf_getphdrnum(file->handle, &count) != 0)
        count = 0;
    GElf_Phdr header;
    for (int i = 0; (size_t)i < MIN_OF(count, PN_XNUM) && gelf_getphdr(file->handle, i, &header);
         i++)
        vec_push(&file->segments, header);
    file->has_code = holds_code(file);

    bool was_emptied = false;
    vec_each (segment, &file->segments) {
        was_emptied |= segment_is_code(segment) && segment->p_filesz < segment->p_memsz;
        if (file->has_code && segment->p_type == PT_LOAD && segment->p_filesz)
            file->is_cut_short |= file_part(file, segment->p_offset, segment->p_filesz).overrun;
    }
    /* eu-strip, unlike objcopy, leaves the original's program headers as they were. */
    if (!file->has_code && was_emptied)
        infer_original_offsets(file);
    list_code_ranges(file);
}

const GElf_Phdr *elf_file_segments(const struct elf_file *file, size_t *count)
{
    *count = file->segments.count;
    return file->segments.items;
}

bool elf_file_address_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    const GElf_Phdr *found = NULL;
    vec_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz &&
            (!found || (segment_is_code(segment) && !segment_is_code(found))))
            found = segment;
    if (found)
        *address = offset - found->p_offset + found->p_vaddr;
    return found;
}

/* The size of the whole pages that the segment touches. */
static uint64_t mapped_size(const GElf_Phdr *segment, uint64_t page_size)
{
    const uint64_t mask = page_size - 1;
    return ((segment->p_vaddr & mask) + segment->p_filesz + mask) & ~mask;
}

static bool segment_fits_mapping(const GElf_Phdr *segment, uint64_t offset, uint64_t size)
{
    for (size_t i = 0; i < COUNT_OF(page_sizes); i++)
        if (offset == (segment->p_offset & ~(page_sizes[i] - 1)) &&
            size == mapped_size(segment, page_sizes[i]))
            return true;
    /* Some writers give the segment's own start or end, and not its page's. */
    const uint64_t mask = page_sizes[0] - 1, end = segment->p_offset + segment->p_filesz;
    return (offset | mask) == (segment->p_offset | mask) &&
           ((offset + size - 1) | mask) == ((end - 1) | mask);
}

/* A loader first maps the whole file with the first segment's rights, and perf records that too. */
static bool image_fits_mapping(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    GElf_Phdr image = {0};
    vec_each (segment, &file->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (image.p_type != PT_LOAD)
            image = *segment;
        image.p_filesz = segment->p_vaddr + segment->p_memsz - image.p_vaddr;
    }
    if (image.p_type != PT_LOAD || segment_fits_mapping(&image, offset, size))
        return image.p_type == PT_LOAD;
    /* Other writers merge a file's adjoining mappings into one, which ends with some segment. */
    vec_each (segment, &file->segments) {
        image.p_filesz = segment->p_vaddr + segment->p_filesz - image.p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) &&
            segment_fits_mapping(&image, offset, size))
            return true;
    }
    return false;
}

bool elf_file_fits_mapping(const struct elf_file *file, uint64_t offset, uint64_t size)
{
    vec_each (segment, &file->segments)
        if (segment_is_code(segment) && segment_fits_mapping(segment, offset, size))
            return true;
    return image_fits_mapping(file, offset, size);
}

/* The whole pages that a range of addresses or offsets touches. */
static struct code_range pages_of(uint64_t start, uint64_t size, uint64_t page_size)
{
    return (struct code_range){start & ~(page_size - 1),
                               (start + size + page_size - 1) & ~(page_size - 1)};
}

static bool range_holds(struct code_range outer, struct code_range inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

/* Some writers make up addresses, so a mere overlap is not enough. */
static bool is_at_linked_address(const GElf_Phdr *segment, struct mapped_part part)
{
    const struct code_range mapped = pages_of(part.start, part.size, page_sizes[0]);
    const struct code_range linked = pages_of(segment->p_vaddr, segment->p_memsz, page_sizes[0]);
    if (mapped.start == linked.start || mapped.end == linked.end || range_holds(linked, mapped))
        return true;
    for (size_t i = 1; i < COUNT_OF(page_sizes); i++) {
        const struct code_range pages = pages_of(segment->p_vaddr, segment->p_memsz, page_sizes[i]);
        if (mapped.start == pages.start && mapped.end == pages.end)
            return true;
    }
    return range_holds(mapped, linked);
}

/* A fixed-address program runs where it was linked, whatever has become of its offsets. */
static bool place_by_address(const struct elf_file *file, struct mapped_part part, uint64_t *shift)
{
    if (file->header.e_type != ET_EXEC || !part.start)
        return false;
    vec_each (segment, &file->segments) {
        if (segment_is_code(segment) && is_at_linked_address(segment, part)) {
            *shift = (part.start - part.offset) - (segment->p_vaddr - segment->p_offset);
            return true;
        }
    }
    return false;
}

static uint64_t end_of_image(const struct elf_file *file)
{
    uint64_t end = 0;
    vec_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD)
            end = MAX_OF(end, segment->p_offset + segment->p_filesz);
    return end;
}

/* Old kernels make all that is readable executable, so data can be recorded as code. */
static bool may_be_data(const struct elf_file *file, struct mapped_part part)
{
    vec_each (segment, &file->segments)
        if (segment->p_type == PT_LOAD && !segment_is_code(segment) &&
            !file->offsets_are_inferred && segment_fits_mapping(segment, part.offset, part.size))
            return true;
    return false;
}

/* Code that is moved within a file keeps its size. Code that a tool adds comes after the rest. */
static bool place_by_size(const struct elf_file *file, struct mapped_part part, uint64_t *shift)
{
    const GElf_Phdr *only = NULL;
    size_t count = 0;
    vec_each (segment, &file->segments)
        if (segment_is_code(segment))
            only = segment, count++;
    if (count != 1 || may_be_data(file, part))
        return false;
    const bool may_be_padding = file->offsets_are_inferred && part.offset <= only->p_vaddr;
    if (part.offset >= end_of_image(file) && !may_be_padding)
        return false;
    for (size_t i = 0; i < COUNT_OF(page_sizes); i++) {
        const uint64_t mask = page_sizes[i] - 1;
        if (part.size == mapped_size(only, page_sizes[i]) && !(part.offset & mask)) {
            *shift = only->p_offset - (only->p_vaddr & mask) - part.offset;
            return true;
        }
    }
    return false;
}

/* mprotect leaves pieces of a segment. Huge pages and loaders of whole files take in more. */
static bool agrees_with_offsets(const struct elf_file *file, struct mapped_part part)
{
    const struct code_range mapped = pages_of(part.offset, part.size, page_sizes[0]);
    const bool is_huge = part.start && (part.start + part.size) % HUGE_PAGE_SIZE == 0;
    const uint64_t end = pages_of(0, end_of_image(file), page_sizes[0]).end;
    const bool may_take_more = is_huge || mapped.end == end || (!mapped.start && mapped.end > end);
    vec_each (segment, &file->segments) {
        if (!segment_is_code(segment))
            continue;
        const struct code_range code =
            pages_of(segment->p_offset, segment->p_filesz, page_sizes[0]);
        /* A profile that was made up may start at the file's start, and stop at its last address.
         */
        if (!mapped.start && (code.start || !part.start) && mapped.end > code.start)
            return true;
        if (range_holds(code, mapped) || (may_take_more && range_holds(mapped, code)) ||
            (is_huge && code.start <= mapped.start && mapped.start < code.end))
            return true;
    }
    return false;
}

bool elf_file_place_mapping(const struct elf_file *file, struct mapped_part part, uint64_t *shift)
{
    *shift = 0;
    return place_by_address(file, part, shift) || !part.size ||
           elf_file_fits_mapping(file, part.offset, part.size) ||
           place_by_size(file, part, shift) || agrees_with_offsets(file, part);
}

bool elf_file_is_code_address(const struct elf_file *file, uint64_t address)
{
    const size_t count = vec_count_up_to(&file->code_ranges, start, address);
    return count && address < file->code_ranges.items[count - 1].end;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    vec_each (segment, &file->segments) {
        const uint64_t skipped = address - segment->p_vaddr;
        if (!file->has_code || segment->p_type != PT_LOAD || skipped >= segment->p_filesz)
            continue;
        struct cursor bytes = cursor_at(cursor_at(file->bytes, segment->p_offset), skipped);
        bytes.left = (size_t)MIN_OF(bytes.left, segment->p_filesz - skipped);
        return bytes;
    }
    return file_part(file, 0, 0);
}
