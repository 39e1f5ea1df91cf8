#include "converter/replay/code.h"

#include "converter/replay/android.h"
#include "lib/kernel/host.h"

void code_init(struct recorded_code *code, const struct recording *recording,
               const struct replay_options *options)
{
    code->facts = recording_facts(recording);
    code->options = options;
    const struct recording_status status = recording_status(recording);
    code->resolver =
        (struct id_resolver){&code->binaries, code->facts, status.created, status.written};
    code->store.observer = options->observer;
    code->kernel = (struct recorded_kernel){&code->binaries, &code->store};
}

void code_deinit(struct recorded_code *code)
{
    kernel_deinit(&code->kernel);
    script_frames_deinit(&code->scripts);
    map_deinit(&code->perf_maps_sought);
    name_store_deinit(&code->store);
    id_resolver_deinit(&code->resolver);
    binaries_deinit(&code->binaries);
}

struct jit_search code_jit_search(struct recorded_code *code)
{
    /* Our recorder has put in what there was. Files that are here now may be another process's. */
    return (struct jit_search){code->options->search_path,
                               !code->facts->recorder && identify_is_this_machine(&code->resolver)};
}

/* An ID shows a file to be ELF, but for those that perf lists for .NET's assemblies. */
static enum file_contents contents_of(struct recorded_code *code, struct recorded_binary *binary)
{
    const bool is_suspect =
        code_is_generated(binary->path, CONTENTS_UNSEEN) && !binary_id_text(binary->recorded);
    /* Where there is no ID, this looks at the file, if it is here. */
    if (binary->contents == CONTENTS_UNSEEN && !is_suspect &&
        binary_id_text(identify(&code->resolver, binary)))
        binary->contents = CONTENTS_ELF;
    return binary->contents;
}

static bool is_generated(struct recorded_code *code, struct recorded_binary *binary)
{
    return binary->kind == CODE_KERNEL_OTHER ||
           code_is_generated(binary->path, binary->kind == CODE_FILE ? contents_of(code, binary)
                                                                     : CONTENTS_UNSEEN);
}

/* A file that nothing is known of may hold generated code, if the process lists any. */
static bool may_be_listed(struct recorded_code *code, struct process *process,
                          const struct recorded_binary *binary)
{
    if (binary->kind != CODE_FILE || binary->contents != CONTENTS_UNSEEN)
        return false;
    if (code->facts->recorder || process_state_of(process)->names.dump)
        return true;
    AUTO_FREE char *map_path = jit_files_find_map(code_jit_search(code), process);
    return map_path;
}

frame_id code_frame_with_runtime(struct recorded_code *code, struct process *process,
                                 const struct region *region, uint64_t address, uint64_t time)
{
    const struct code_segment *segment = region->owner.segment;
    struct recorded_binary *binary = segment->binary;
    const struct frame_key key = {region_file_offset(region, address), segment->number};
    if (binary->namer == NAMER_UNDECIDED)
        binary->namer = binary->kind == CODE_VDSO || is_generated(code, binary) ||
                                may_be_listed(code, process, binary)
                            ? NAMED_BY_RUNTIME
                            : NAMED_BY_FILE;
    if (binary->namer == NAMED_BY_FILE)
        return frames_intern_fixed(&code->store.frames, key);
    struct runtime_names *names =
        binary->kind == CODE_KERNEL_OTHER ? &code->kernel.names : &process_state_of(process)->names;
    return runtime_names_frame(names, &code->store, key, address, time);
}

/* This machine's vDSO, if it is shown to be the binary; else NULL. */
static struct elf_file *open_local_vdso(struct recorded_code *code, struct recorded_binary *binary)
{
    AUTO(elf_file_close)
    struct elf_file *vdso = text_equals(binary->path, VDSO_NAME) ? host_vdso() : NULL;
    if (!vdso || binary->is_32_bit_vdso != (elf_file_word_size(vdso) == 4))
        return NULL;
    const char *recorded = identify(&code->resolver, binary).gnu;
    const char *own = elf_file_build_id(vdso);
    const bool is_same = recorded ? own && build_id_matches(recorded, own)
                                  : identify_is_this_machine(&code->resolver);
    return is_same ? TAKE(vdso) : NULL;
}

static string_id name_in_vdso(struct recorded_code *code, struct recorded_binary *binary,
                              uint64_t offset)
{
    if (!binary->has_sought_vdso)
        binary->vdso = vdso_of(open_local_vdso(code, binary));
    binary->has_sought_vdso = true;
    const char *name = vdso_find(&binary->vdso, offset).name;
    return name ? pool_intern(&code->store.names, name) : 0;
}

struct text_span code_name_frame(struct recorded_code *code, const struct stack_frame *frame,
                                 const struct code_segment *segment)
{
    const enum code_kind kind = segment ? segment->binary->kind : CODE_KERNEL;
    const uint64_t address = frame->key.offset + (segment ? segment->latest_bias : 0);
    string_id name = frame->name;
    if (!name && segment && code->facts->simpleperf.is_writer) {
        const struct text_span carried =
            android_name_frame(&code->facts->simpleperf.names, segment, frame->key.offset);
        if (carried.length)
            return carried;
    }
    if (!name && kind == CODE_VDSO)
        name = name_in_vdso(code, segment->binary, frame->key.offset);
    /* The recorder notes the kernel's functions, which never move, at any time. */
    if (!name && (kind == CODE_KERNEL || kind == CODE_KERNEL_MODULE))
        name = jit_table_find(&code->kernel.names.current, address).name;
    if (name == JIT_CONTESTED)
        return (struct text_span){0};
    return (struct text_span){pool_text(&code->store.names, name),
                              pool_length(&code->store.names, name)};
}

static struct binary_files find_files(struct recorded_code *code,
                                      const struct code_segment *segment,
                                      enum binary_purpose purpose)
{
    struct recorded_binary *binary = segment->binary;
    struct binary_files files = {0};
    if (binary->kind == CODE_VDSO)
        files.code = open_local_vdso(code, binary);
    if (files.code || !code->options->finder || binary->kind == CODE_MISSED)
        return files;
    const struct binary_query query = {.purpose = purpose,
                                       .path = binary->path,
                                       .id = identify(&code->resolver, binary),
                                       .architecture = code->facts->architecture,
                                       .offset = segment->offset,
                                       .size = segment->end - segment->offset,
                                       .start = segment->offset + segment->first_bias};
    return finder_find(code->options->finder, &query);
}

struct unwind_module *code_open_unwind_data(struct recorded_code *code,
                                            const struct code_segment *segment,
                                            enum binary_purpose purpose)
{
    struct recorded_binary *binary = segment->binary;
    binary->has_opened = true;
    if (is_generated(code, binary))
        return NULL;
    SCOPED(binary_files_deinit) struct binary_files files = find_files(code, segment, purpose);
    binary->code = files.code ? elf_file_retain(files.code) : NULL;
    binary->module = binary->kind == CODE_VDSO && !files.code
                         ? unwind_module_create_missing_vdso()
                         : unwind_module_create(files.code, files.debug);
    return binary->module;
}

void code_release_pages(const struct recorded_code *code)
{
    vec_each (binary, &code->binaries.list)
        if ((*binary)->code)
            elf_file_release_pages((*binary)->code);
}
