#include "symbolize/placement.h"

#include "lib/elf/symbols.h"

bool binary_is_findable(const struct profile_binary *binary)
{
    /* The kernel and what it lends have no segments by which to check a match by name. */
    if (binary->kind == CODE_FILE)
        return !binary->id.fallback || binary_id_is_decisive(binary->id);
    return binary->first_mapping && binary_id_text(binary->id) && binary->kind != CODE_KERNEL_OTHER;
}

/* pprof's stand-in for a whole address space. Its addresses are the link-time ones. */
static bool is_made_up(const struct pprof_mapping *mapping)
{
    return !mapping->start && !mapping->file_offset &&
           (!mapping->limit || mapping->limit == UINT64_MAX);
}

/* 0 if the mapping does not tell. */
static uint64_t size_of(const struct pprof_mapping *mapping)
{
    return !is_made_up(mapping) && mapping->limit > mapping->start ? mapping->limit - mapping->start
                                                                   : 0;
}

struct binary_query binary_query_of(const struct profile *profile,
                                    const struct profile_binary *binary)
{
    const struct pprof_mapping *mapping = profile_mapping(profile, binary->first_mapping);
    return (struct binary_query){
        .purpose = PURPOSE_NAMES,
        .path = binary->path,
        .id = binary->id,
        .architecture = profile_comment(profile, COMMENT_ARCHITECTURE),
        .offset = mapping->file_offset,
        .size = size_of(mapping),
        .start = mapping->start,
        .kernel_release =
            binary->kind == CODE_KERNEL ? profile_comment(profile, COMMENT_KERNEL_RELEASE) : NULL,
    };
}

static const char *place_kernel(struct address_placement *placement,
                                const struct pprof_mapping *mapping, const char *symbol,
                                const struct binary_files *files)
{
    if (!mapping->file_offset)
        return "the recording does not tell where the kernel was loaded (kptr_restrict)";
    symbol = *symbol ? symbol : "_stext";
    if (!elf_symbol_address(files->debug, symbol, &placement->anchor) &&
        !(files->code && elf_symbol_address(files->code, symbol, &placement->anchor)))
        return "it lacks the symbol by which KASLR is undone";
    /* KASLR moves the kernel by whole pages. */
    return (mapping->file_offset - placement->anchor) % SMALLEST_PAGE_BYTES
               ? "the recorded load address does not fit it"
               : NULL;
}

const char *placement_init(struct address_placement *placement, const struct profile *profile,
                           const struct profile_binary *binary, const struct binary_files *files)
{
    *placement = (struct address_placement){binary->kind, files->code ? files->code : files->debug,
                                            files->verified};
    if (binary->kind == CODE_KERNEL)
        return place_kernel(placement, profile_mapping(profile, binary->first_mapping),
                            binary->path + strlen(KERNEL_MAPPING_PREFIX), files);
    const bool is_object = elf_file_header(placement->layout)->e_type == ET_REL;
    placement->kind = is_object ? CODE_KERNEL_MODULE : CODE_FILE;
    /* s390 puts tables of its own before a module's code, and only perf's mappings skip them. */
    const bool starts_at_tables =
        is_object && elf_file_header(placement->layout)->e_machine == EM_S390 &&
        profile_mapping(profile, binary->first_mapping)->start % SMALLEST_PAGE_BYTES == 0;
    return starts_at_tables ? "the recording does not tell where the module's code starts" : NULL;
}

bool placement_fits(const struct address_placement *placement, const struct pprof_mapping *mapping)
{
    const struct binary_query query = {
        .offset = mapping->file_offset, .size = size_of(mapping), .start = mapping->start};
    return placement->is_verified || binary_query_fits_segments(&query, placement->layout);
}

static struct mapped_part part_of(const struct pprof_mapping *mapping)
{
    return (struct mapped_part){mapping->start, mapping->file_offset, size_of(mapping)};
}

bool placement_knows_layout(const struct address_placement *placement,
                            const struct pprof_mapping *mapping)
{
    uint64_t shift;
    return placement->kind != CODE_FILE ||
           elf_file_place_mapping(placement->layout, part_of(mapping), &shift);
}

bool placement_address(const struct address_placement *placement,
                       const struct pprof_mapping *mapping, uint64_t address,
                       uint64_t *link_address)
{
    if (placement->kind == CODE_KERNEL) {
        *link_address = address - mapping->file_offset + placement->anchor;
        return true;
    }
    if (is_made_up(mapping)) {
        *link_address = address;
        return placement->kind == CODE_FILE;
    }
    if (address < mapping->start || (mapping->limit > mapping->start && address >= mapping->limit))
        return false;
    if (placement->kind == CODE_KERNEL_MODULE) {
        *link_address = address - mapping->start + MODULE_LINK_ADDRESS;
        return true;
    }
    uint64_t shift;
    return elf_file_place_mapping(placement->layout, part_of(mapping), &shift) &&
           elf_file_address_of_offset(placement->layout,
                                      address - mapping->start + mapping->file_offset + shift,
                                      link_address);
}
