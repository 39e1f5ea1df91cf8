#include "lib/kernel/host.h"

#ifdef __linux__
#include <link.h>
#include <sys/auxv.h>
#endif

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/kernel/vdso.h"

static uint64_t note_padded(uint32_t size)
{
    return ((uint64_t)size + 3) & ~UINT64_C(3);
}

static char *build_id_in_notes(const char *path)
{
    AUTO_VEC byte_buffer contents = {0};
    AUTO(error_destroy) struct error *error = file_read_all(path, MIB, &contents);
    struct cursor notes = cursor_over(contents.items, contents.count, HOST_IS_BIG_ENDIAN);
    while (notes.left) {
        const uint32_t name_size = cursor_u32(&notes);
        const uint32_t size = cursor_u32(&notes);
        const uint32_t type = cursor_u32(&notes);
        const uint8_t *name = cursor_bytes(&notes, note_padded(name_size));
        const uint8_t *id = cursor_bytes(&notes, note_padded(size));
        if (name && id && size && type == NT_GNU_BUILD_ID && name_size == sizeof "GNU" &&
            memcmp(name, "GNU", name_size) == 0)
            return text_hex(id, size);
    }
    return NULL;
}

char *host_kernel_build_id(void)
{
    return build_id_in_notes("/sys/kernel/notes");
}

char *host_module_build_id(const char *module)
{
    if (strchr(module, '/'))
        return NULL;
    AUTO_FREE char *path = xasprintf("/sys/module/%s/notes/.note.gnu.build-id", module);
    return build_id_in_notes(path);
}

struct elf_file *host_vdso(void)
{
    struct elf_file *file = NULL;
#ifdef __linux__
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return NULL;
    /* The kernel maps the whole file, and the section headers come last in it. */
    const size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    error_destroy(elf_file_open_memory(header, size, VDSO_NAME, &file));
#endif
    return file;
}
