#include "record/tasks/data_segments.h"

#include <sys/mman.h>
#include <unistd.h>

#include "lib/perfdata/emit.h"

static uint64_t page_start(uint64_t address)
{
    return address & -(uint64_t)sysconf(_SC_PAGESIZE);
}

static uint64_t page_end(uint64_t address)
{
    return -page_start(-address);
}

/* The segment that the mapping is exactly, or NULL. */
static const GElf_Phdr *mapped_segment(const struct memory_mapping *code, const GElf_Phdr *segments,
                                       size_t count)
{
    for (const GElf_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            page_start(segment->p_offset) == code->file_offset &&
            page_end(segment->p_offset + segment->p_filesz) - code->file_offset ==
                code->end - code->start)
            return segment;
    return NULL;
}

void emit_data_segments(byte_buffer *out, const struct task_change *code,
                        const struct elf_file *file)
{
    size_t count;
    const GElf_Phdr *segments = elf_file_segments(file, &count);
    const GElf_Phdr *mapped = count ? mapped_segment(&code->mapping, segments, count) : NULL;
    if (!mapped)
        return;
    const uint64_t bias = code->mapping.start - page_start(mapped->p_vaddr);
    for (const GElf_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD || segment->p_flags != PF_R)
            continue;
        struct task_change data = *code;
        data.mapping.start = bias + page_start(segment->p_vaddr);
        data.mapping.end = bias + page_end(segment->p_vaddr + segment->p_filesz);
        data.mapping.file_offset = page_start(segment->p_offset);
        data.mapping.protection = PROT_READ;
        if (data.mapping.end <= code->mapping.start || data.mapping.start >= code->mapping.end)
            emit_change(out, &data);
    }
}
