#include "lib/elf/contents.h"

#include <libdeflate.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

/* `uname -m` by its start, with the machines whose programs run there. */
static const struct {
    const char *prefix;
    unsigned machine, other_machine;
} architectures[] = {
    {"x86_64", EM_X86_64, EM_386},
    {"amd64", EM_X86_64, EM_386},
    {"i386", EM_386},
    {"i486", EM_386},
    {"i586", EM_386},
    {"i686", EM_386},
    {"aarch64", EM_AARCH64, EM_ARM},
    {"arm64", EM_AARCH64, EM_ARM},
    {"armv8", EM_AARCH64, EM_ARM},
    {"arm", EM_ARM},
    {"s390", EM_S390},
    {"riscv", EM_RISCV},
    {"ppc64", EM_PPC64, EM_PPC},
    {"ppc", EM_PPC},
    {"mips", EM_MIPS},
};

bool elf_file_is_same_build(struct elf_file *one, struct elf_file *other)
{
    if (elf_file_build_id(one) && elf_file_build_id(other))
        return text_equals(elf_file_build_id(one), elf_file_build_id(other));
    const char *id = elf_file_fallback_id(one), *other_id = elf_file_fallback_id(other);
    return id && other_id && text_equals(id, other_id);
}

static const GElf_Shdr *text_section(const struct elf_file *file)
{
    for (size_t i = 1; i < elf_file_section_count(file); i++)
        if (text_equals(elf_file_section_name(file, i), ".text"))
            return elf_file_section_header(file, i);
    return NULL;
}

uint64_t elf_file_prelink_shift(const struct elf_file *code, const struct elf_file *debug)
{
    const GElf_Shdr *moved = text_section(code), *original = text_section(debug);
    return moved && original && moved->sh_size == original->sh_size
               ? moved->sh_addr - original->sh_addr
               : 0;
}

bool elf_file_has_resized_text(const struct elf_file *one, const struct elf_file *other)
{
    const GElf_Shdr *text = text_section(one), *other_text = text_section(other);
    return text && other_text && text->sh_size != other_text->sh_size;
}

bool elf_file_has_same_text(const struct elf_file *one, const struct elf_file *other)
{
    const GElf_Shdr *text = text_section(one), *other_text = text_section(other);
    return text && other_text && text->sh_addr == other_text->sh_addr &&
           text->sh_size == other_text->sh_size;
}

bool elf_file_runs_on(const struct elf_file *file, const char *architecture)
{
    const unsigned machine = elf_file_header(file)->e_machine;
    for (size_t i = 0; architecture && i < COUNT_OF(architectures); i++)
        if (text_starts_with(architecture, architectures[i].prefix))
            return machine == architectures[i].machine ||
                   (machine != EM_NONE && machine == architectures[i].other_machine);
    return true;
}

bool elf_file_debug_link(struct elf_file *file, struct debug_link *link)
{
    struct elf_section section;
    if (!elf_file_section(file, ".gnu_debuglink", &section))
        return false;
    link->name = cursor_string(&section.bytes);
    cursor_skip(&section.bytes, 3 - strlen(link->name) % 4);
    link->checksum = cursor_u32(&section.bytes);
    link->name = path_base_name(link->name);
    return !section.bytes.overrun && *link->name;
}

uint32_t elf_file_checksum(const struct elf_file *file)
{
    uint32_t checksum = 0;
    for (struct cursor bytes = elf_file_bytes(file); bytes.left;) {
        const struct cursor step = cursor_take(&bytes, MIN_OF(bytes.left, 32 * MIB));
        checksum = libdeflate_crc32(checksum, step.next, step.left);
        elf_file_release_pages(file);
    }
    return checksum;
}

char *elf_file_supplement(struct elf_file *file, const char **path)
{
    struct elf_section section;
    struct cursor id = {0};
    if (elf_file_section(file, ".gnu_debugaltlink", &section)) {
        *path = cursor_string(&section.bytes);
        id = section.bytes;
    } else if (elf_file_section(file, ".debug_sup", &section)) {
        cursor_skip(&section.bytes, 2);
        const bool is_the_supplement = cursor_u8(&section.bytes);
        *path = cursor_string(&section.bytes);
        if (!is_the_supplement)
            id = cursor_take(&section.bytes, cursor_varint(&section.bytes));
    }
    return id.left && id.left <= LIMIT_BUILD_ID_BYTES ? text_hex(id.next, id.left) : NULL;
}
