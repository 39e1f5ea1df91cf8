#include "lib/unwind/frame_image.h"

#define SECTION_COUNT 3
#define NAMES_SIZE 32

struct writer {
    byte_buffer *image;
    unsigned word_size;
    bool big_endian;
};

static void put(const struct writer *writer, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        vec_push(writer->image, (uint8_t)(value >> 8 * (writer->big_endian ? size - 1 - i : i)));
}

static void put_section(const struct writer *writer, uint32_t name, uint32_t type, uint64_t offset,
                        uint64_t size)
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

void frame_image_make(const struct elf_file *file, struct cursor debug_frame, byte_buffer *image)
{
    static const char names[NAMES_SIZE] = "\0.shstrtab\0.debug_frame";
    const GElf_Ehdr *header = elf_file_header(file);
    const struct writer writer = {image, elf_file_word_size(file), debug_frame.big_endian};
    const size_t header_size = writer.word_size == 4 ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    const size_t entry_size = writer.word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
    const size_t names_offset = header_size + SECTION_COUNT * entry_size;

    buffer_append(image, header->e_ident, EI_NIDENT);
    put(&writer, ET_DYN, 2);
    put(&writer, header->e_machine, 2);
    put(&writer, EV_CURRENT, 4);
    put(&writer, 0, writer.word_size); /* Entry point. */
    put(&writer, 0, writer.word_size); /* Program headers. */
    put(&writer, header_size, writer.word_size);
    put(&writer, header->e_flags, 4);
    put(&writer, header_size, 2);
    put(&writer, 0, 4); /* The size and number of program headers. */
    put(&writer, entry_size, 2);
    put(&writer, SECTION_COUNT, 2);
    put(&writer, 1, 2); /* The section of names. */
    put_section(&writer, 0, SHT_NULL, 0, 0);
    put_section(&writer, 1, SHT_STRTAB, names_offset, NAMES_SIZE);
    put_section(&writer, sizeof "\0.shstrtab", SHT_PROGBITS, names_offset + NAMES_SIZE,
                debug_frame.left);
    buffer_append(image, names, NAMES_SIZE);
    buffer_append(image, debug_frame.next, debug_frame.left);
}
