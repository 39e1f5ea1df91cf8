#include "lib/elf/dwarf_image.h"

/* An ELF file with nothing but headers: a null section, the names, and then ours. */
#define NAMES_INDEX 1
#define FIRST_INDEX 2

struct image_writer {
    byte_buffer *image;
    unsigned word_size;
    bool big_endian;
};

static void put(const struct image_writer *writer, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        vec_push(writer->image, (uint8_t)(value >> 8 * (writer->big_endian ? size - 1 - i : i)));
}

static void put_section(const struct image_writer *writer, uint32_t name, uint32_t type,
                        uint64_t offset, uint64_t size)
{
    put(writer, name, 4);
    put(writer, type, 4);
    put(writer, 0, writer->word_size); /* Flags. */
    put(writer, 0, writer->word_size); /* Address. */
    put(writer, offset, writer->word_size);
    put(writer, size, writer->word_size);
    put(writer, 0, 8);                 /* Link and information. */
    put(writer, 1, writer->word_size); /* Alignment. */
    put(writer, 0, writer->word_size); /* Entry size. */
}

static void put_file_header(const struct image_writer *writer, uint16_t machine,
                            size_t section_count)
{
    const bool is_narrow = writer->word_size == 4;
    const size_t header_size = is_narrow ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    const uint8_t identity[EI_NIDENT] = {ELFMAG0,
                                         ELFMAG1,
                                         ELFMAG2,
                                         ELFMAG3,
                                         is_narrow ? ELFCLASS32 : ELFCLASS64,
                                         writer->big_endian ? ELFDATA2MSB : ELFDATA2LSB,
                                         EV_CURRENT};
    buffer_append(writer->image, identity, sizeof identity);
    put(writer, ET_DYN, 2);
    put(writer, machine, 2);
    put(writer, EV_CURRENT, 4);
    put(writer, 0, writer->word_size); /* Entry point. */
    put(writer, 0, writer->word_size); /* Program headers. */
    put(writer, header_size, writer->word_size);
    put(writer, 0, 4); /* Flags. */
    put(writer, header_size, 2);
    put(writer, 0, 4); /* The size and number of program headers. */
    put(writer, is_narrow ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr), 2);
    put(writer, section_count, 2);
    put(writer, NAMES_INDEX, 2);
}

static byte_buffer make_headers(struct image_target target, const char *const *names, size_t count)
{
    byte_buffer headers = {0};
    const struct image_writer writer = {&headers, target.word_size, target.big_endian};
    AUTO_VEC byte_buffer table = {0};
    vec_push(&table, 0);
    for (size_t i = 0; i < count; i++)
        buffer_append(&table, names[i], strlen(names[i]) + 1);
    put_file_header(&writer, target.machine, FIRST_INDEX + count);
    const size_t start = headers.count;
    put_section(&writer, 0, SHT_NULL, 0, 0);
    const size_t table_offset = start + (FIRST_INDEX + count) * (headers.count - start);
    put_section(&writer, 0, SHT_STRTAB, table_offset, table.count);
    for (size_t i = 0, name = 1; i < count; name += strlen(names[i++]) + 1)
        put_section(&writer, (uint32_t)name, SHT_PROGBITS, 0, 1);
    buffer_append(&headers, table.items, table.count);
    return headers;
}

static void point_at(Elf_Data *data, struct cursor bytes)
{
    if (!data)
        out_of_memory();
    data->d_buf = (void *)(uintptr_t)bytes.next;
    data->d_size = bytes.left;
}

__attribute__((noreturn)) static void on_libdw_out_of_memory(void)
{
    out_of_memory();
}

struct dwarf_image dwarf_image_open(struct image_target target, const char *const *names,
                                    const struct cursor *contents, size_t count)
{
    struct dwarf_image image = {.headers = make_headers(target, names, count)};
    image.elf = elf_memory((char *)image.headers.items, image.headers.count);
    for (size_t i = 0; i < count; i++) {
        /* Which of the two libdw reads depends on its version. */
        Elf_Scn *section = elf_getscn(image.elf, FIRST_INDEX + i);
        Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
        point_at(raw, contents[i]);
        point_at(converted, contents[i]);
    }
    image.dwarf = dwarf_begin_elf(image.elf, DWARF_C_READ, NULL);
    if (image.dwarf)
        dwarf_new_oom_handler(image.dwarf, on_libdw_out_of_memory);
    return image;
}

void dwarf_image_deinit(struct dwarf_image *image)
{
    dwarf_end(image->dwarf);
    elf_end(image->elf);
    vec_free(&image->headers);
    *image = (struct dwarf_image){0};
}

struct cursor dwarf_image_section(Dwarf *dwarf, size_t position)
{
    Elf *elf = dwarf_getelf(dwarf);
    const Elf_Data *data = elf_getdata(elf_getscn(elf, FIRST_INDEX + position), NULL);
    return cursor_over(data->d_buf, data->d_size, elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB);
}
