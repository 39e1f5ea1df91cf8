#include "lib/elf/file.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/elf/file_private.h"

static void choose_libelf_version(void)
{
    elf_version(EV_CURRENT);
}

static struct elf_file *create(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_libelf_version);
    struct elf_file *file = NEW(struct elf_file);
    atomic_init(&file->references, 1);
    file->name = xstrdup(name);
    return file;
}

static struct error *require_magic(const void *start, size_t size, const char *name)
{
    if (size >= SELFMAG && memcmp(start, ELFMAG, SELFMAG) == 0)
        return NULL;
    return error_new(ERROR_INPUT, "%s is %s", name, size ? "not an ELF file" : "empty");
}

static struct error *read_headers(struct elf_file *file)
{
    if (!file->handle || elf_kind(file->handle) != ELF_K_ELF ||
        !gelf_getehdr(file->handle, &file->header))
        return error_new(ERROR_INPUT, "%s has a damaged ELF header", file->name);
    size_t size = 0;
    const char *image = elf_rawfile(file->handle, &size);
    if (!image)
        return error_new(ERROR_SYSTEM, "cannot read %s: %s", file->name, elf_errmsg(-1));
    file->bytes = cursor_over(image, size, file->header.e_ident[EI_DATA] == ELFDATA2MSB);
    sections_read_headers(file);
    if (file->header.e_type == ET_REL)
        kernel_module_place_sections(file);
    segments_read_headers(file);
    file->build_id = identity_read_build_id(file);
    return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **file)
{
    AUTO_CLOSE int fd = -1;
    struct stat status;
    TRY(file_open_regular(path, &fd, &status));
    return elf_file_open_fd(fd, path, file);
}

struct error *elf_file_open_fd(int fd, const char *name, struct elf_file **file)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return error_new(ERROR_INPUT, "%s is not a regular file", name);
    /* Files under /proc have no size, and reading some of them has effects. */
    if (status.st_size == 0)
        return require_magic("", 0, name);
    char magic[SELFMAG];
    size_t got;
    const int code = file_read_at(fd, 0, magic, sizeof magic, &got);
    if (code)
        return error_system(code, "cannot read %s", name);
    TRY(require_magic(magic, got, name));

    AUTO(elf_file_close) struct elf_file *opened = create(name);
    opened->handle = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    /* With a 32-bit time_t, libelf cannot learn the size of a file that is dated after 2038. */
    if (!elf_rawfile(opened->handle, NULL))
        return elf_file_open_part(fd, 0, (uint64_t)status.st_size, name, file);
    TRY(read_headers(opened));
    elf_cntl(opened->handle, ELF_C_FDDONE);
    *file = TAKE(opened);
    return NULL;
}

struct error *elf_file_open_part(int fd, uint64_t offset, uint64_t size, const char *name,
                                 struct elf_file **file)
{
    if (size > SIZE_MAX / 2)
        return error_system(EFBIG, "cannot read %s", name);
    /* libelf takes memory that it is given to be writable. */
    void *mapping =
        mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, (off_t)offset);
    /* Only a file that would fit the address space counts as our running out. */
    if (mapping == MAP_FAILED && errno == ENOMEM && size <= SIZE_MAX / 4)
        out_of_memory();
    if (mapping == MAP_FAILED)
        return error_system(errno, "cannot read %s", name);
    AUTO(elf_file_close) struct elf_file *opened = create(name);
    opened->own_mapping = mapping;
    opened->own_mapping_size = (size_t)size;
    opened->handle = elf_memory(mapping, (size_t)size);
    TRY(read_headers(opened));
    *file = TAKE(opened);
    return NULL;
}

struct error *elf_file_open_memory(const void *bytes, size_t size, const char *name,
                                   struct elf_file **file)
{
    TRY(require_magic(bytes, size, name));
    AUTO(elf_file_close) struct elf_file *opened = create(name);
    opened->own_image = xmemdup(bytes, size);
    opened->handle = elf_memory(opened->own_image, size);
    TRY(read_headers(opened));
    *file = TAKE(opened);
    return NULL;
}

struct elf_file *elf_file_retain(struct elf_file *file)
{
    if (file)
        atomic_fetch_add(&file->references, 1);
    return file;
}

void elf_file_close(struct elf_file *file)
{
    if (!file || atomic_fetch_sub(&file->references, 1) != 1)
        return;
    vec_each (section, &file->sections)
        free(section->copy);
    vec_free(&file->sections);
    vec_free(&file->segments);
    vec_free(&file->code_ranges);
    elf_end(file->handle);
    if (file->own_mapping)
        munmap(file->own_mapping, file->own_mapping_size);
    free(file->own_image);
    free(file->build_id);
    free(file->fallback_id);
    free(file->name);
    free(file);
}

const char *elf_file_name(const struct elf_file *file)
{
    return file->name;
}

Elf *elf_file_handle(const struct elf_file *file)
{
    return file->handle;
}

const GElf_Ehdr *elf_file_header(const struct elf_file *file)
{
    return &file->header;
}

struct cursor elf_file_bytes(const struct elf_file *file)
{
    return file->bytes;
}

unsigned elf_file_word_size(const struct elf_file *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

bool elf_file_has_code(const struct elf_file *file)
{
    return file->has_code;
}

const char *elf_file_damage(const struct elf_file *file)
{
    if (file->is_cut_short)
        return "it is cut short";
    vec_each (section, &file->sections)
        if (section->damage)
            return section->damage;
    return NULL;
}

const char *elf_file_build_id(const struct elf_file *file)
{
    return file->build_id;
}

void file_release_part(const struct elf_file *file, struct cursor part)
{
#ifdef MADV_DONTNEED
    /* Where mmap fails, libelf reads the file into the heap, at an address inside a page. */
    const uintptr_t page_mask = (uintptr_t)sysconf(_SC_PAGESIZE) - 1;
    if (file->own_image || ((uintptr_t)file->bytes.next & page_mask) || !part.left)
        return;
    const uintptr_t start = (uintptr_t)part.next & ~page_mask;
    (void)madvise((void *)start, (uintptr_t)part.next + part.left - start, MADV_DONTNEED);
#else
    (void)file, (void)part;
#endif
}

void elf_file_release_pages(const struct elf_file *file)
{
    file_release_part(file, file->bytes);
}
