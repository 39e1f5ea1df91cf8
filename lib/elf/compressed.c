#include "lib/elf/compressed.h"

#include "lib/base/limits.h"
#include "lib/base/source.h"

struct error *elf_file_open_compressed(struct cursor packed, const char *name,
                                       struct elf_file **file)
{
    AUTO(source_destroy) struct source *source = NULL;
    TRY(source_open_memory(name, packed.next, packed.left, &source));
    AUTO_VEC byte_buffer image = {0};
    TRY(source_read_all(source, LIMIT_COMPRESSED_BINARY_BYTES, &image));
    return elf_file_open_memory(image.items, image.count, name, file);
}
