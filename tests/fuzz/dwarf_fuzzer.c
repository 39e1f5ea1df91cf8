/* The input is a binary with DWARF. It also stands for any .dwo, .dwp or dwz file that it names. */
#include "lib/base/limits.h"
#include "symbolize/dwarf/dwarf.h"
#include "tests/fuzz/fuzz.h"

#define LOOK_UPS_PER_SECTION 64
#define MOST_SECTIONS 64

/* The linker puts these two in the finder's place, so that no path from the input is opened. */
struct elf_file *find_split(struct finder *finder,
                            const struct split_query *query) __asm__("__wrap_finder_find_split");
struct elf_file *find_supplement(struct finder *finder, struct elf_file *debug,
                                 struct search_log *log) __asm__("__wrap_finder_find_supplement");

struct elf_file *find_split(struct finder *finder, const struct split_query *query)
{
    (void)finder;
    struct elf_file *file = query->owner->debug;
    return query->is_wanted(query->context, file) ? elf_file_retain(file) : NULL;
}

struct elf_file *find_supplement(struct finder *finder, struct elf_file *debug,
                                 struct search_log *log)
{
    (void)finder;
    (void)log;
    return elf_file_retain(debug);
}

static struct address_lookups spread_over_code(const struct elf_file *file)
{
    struct address_lookups lookups = {0};
    for (size_t i = 0; i < MIN_OF(elf_file_section_count(file), MOST_SECTIONS); i++) {
        const GElf_Shdr *section = elf_file_section_header(file, i);
        for (uint64_t j = 0;
             section && section->sh_flags & SHF_EXECINSTR && j < LOOK_UPS_PER_SECTION; j++) {
            const uint64_t address = section->sh_addr + j * section->sh_size / LOOK_UPS_PER_SECTION;
            if (!lookups.count || address > vec_last(&lookups)->address)
                vec_push(&lookups, (struct address_lookup){address});
        }
    }
    return lookups;
}

static void check_frames(const struct address_lookup *lookup)
{
    REQUIRE(lookup->frame_count <= LIMIT_INLINE_DEPTH + 1);
    for (uint32_t i = 0; i < lookup->frame_count; i++) {
        const struct source_frame *frame = &lookup->frames[i];
        REQUIRE(*frame->name && *frame->system_name);
        REQUIRE(strlen(frame->system_name) <= LIMIT_NAME_BYTES);
        REQUIRE(strlen(frame->file) <= LIMIT_NAME_BYTES);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_file *file = NULL;
    error_destroy(elf_file_open_memory(data, size, "input", &file));
    if (!file)
        return 0;
    AUTO_VEC struct address_lookups lookups = spread_over_code(file);
    struct elf_symbols *symbols = elf_symbols_create(file, file);
    vec_each (lookup, &lookups)
        lookup->symbol = elf_symbols_find(symbols, lookup->address);
    /* The demangler is libiberty's, and not what this target is for. */
    SCOPED(frame_store_deinit) struct frame_store store = {.mode = DEMANGLE_NONE};
    SCOPED(search_log_deinit) struct search_log log = {0};
    const struct name_request request = {.files = &(struct binary_files){file, file},
                                         .log = &log,
                                         .lookups = &lookups,
                                         .stores = &store,
                                         .jobs = 1};
    free(dwarf_name(&request).missing);
    /* Frames must outlast the file. */
    elf_symbols_destroy(symbols);
    elf_file_close(file);
    vec_each (lookup, &lookups)
        check_frames(lookup);
    return 0;
}
