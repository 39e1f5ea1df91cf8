#include "converter/stacks/frame_chain.h"
#include "converter/stacks/stack_frames.h"
#include "lib/unwind/module.h"

/* Each new frame may bring a few pages of its binary into memory. */
#define NEW_FRAMES_BETWEEN_RELEASES 16384
#define BRANCH_REST_SIZE (2 * sizeof(uint64_t))

frame_id stack_marker(struct stack_builder *builder, const char *name)
{
    struct name_store *store = &builder->code->store;
    const string_id id = pool_intern(&store->names, name);
    const frame_id frame = frames_intern(&store->frames, (struct frame_key){.marker = id});
    frames_get(&store->frames, frame)->name = id;
    return frame;
}

/* The path that a cause is counted against, or NULL. The cause may turn out more specific. */
static const char *blame(struct stack_builder *builder, enum stop_cause *cause, uint64_t address)
{
    const struct region *region = stack_user_region(builder, address);
    const struct recorded_binary *binary = region ? region->owner.segment->binary : NULL;
    if (binary && binary->kind == CODE_MISSED)
        *cause = STOP_MAPPING_MISSED;
    if (binary && (*cause == STOP_NO_UNWIND_DATA || *cause == STOP_BROKEN_FRAME_CHAIN) &&
        binary->has_opened && !binary->module)
        *cause = STOP_IN_GENERATED_CODE;
    switch (*cause) {
    case STOP_IN_GENERATED_CODE:
        return process_state_of(builder->process)->runtime;
    case STOP_BINARY_MISSING:
    case STOP_NO_UNWIND_DATA:
    case STOP_CORRUPT:
    case STOP_COPY_CUT:
    case STOP_GO_CHANGED_STACKS:
    case STOP_BROKEN_FRAME_CHAIN:
        return binary ? binary->path : NULL;
    default:
        return NULL;
    }
}

void stack_stop_short(struct stack_builder *builder, enum stop_cause cause, uint64_t address)
{
    const char *path = blame(builder, &cause, address);
    stop_totals_add(&builder->account->stops, cause, path);
    if (!builder->truncated)
        builder->truncated = stack_marker(builder, FRAME_TRUNCATED);
    vec_push(&builder->stack, builder->truncated);
}

/* A killed perf leaves no facts. The first program that can be found then has to tell. */
static const char *machine_of_program(struct stack_builder *builder)
{
    const struct recorded_binary *program = process_state_of(builder->process)->program;
    const struct unwind_module *module =
        program ? code_unwind_data(builder->code, program->segments.items[0], PURPOSE_UNWIND)
                : NULL;
    return module && module_arch(module) ? module_arch(module)->machine : NULL;
}

static void find_architecture(struct stack_builder *builder)
{
    builder->machine_name = builder->code->facts->architecture;
    if (!builder->machine_name)
        builder->machine_name = machine_of_program(builder);
    builder->arch = arch_find(builder->machine_name, false);
    /* An arm64 kernel runs Thumb code too, and has no odd addresses of its own. */
    const struct arch *narrow = arch_find(builder->machine_name, true);
    builder->has_thumb_bit = narrow && narrow->has_thumb_bit;
}

/* A guest's and the hypervisor's addresses must never be looked up among the host's. */
static const struct region *region_elsewhere(struct stack_builder *builder, enum cpu_mode mode)
{
    static const char *const names[] = {[MODE_HYPERVISOR] = "[hypervisor]",
                                        [MODE_GUEST_KERNEL] = GUEST_KERNEL_MAPPING_PREFIX,
                                        [MODE_GUEST_USER] = "[guest]"};
    struct region *region = &builder->elsewhere[mode];
    if (!region->owner.segment)
        *region = binaries_map_named(&builder->code->binaries, names[mode], 0, UINT64_MAX);
    return region;
}

/* The kernel reports exec when it is halfway, and the user registers stay the old program's. */
static const struct region *region_before_exec(struct stack_builder *builder, uint64_t address)
{
    return space_find(&process_state_of(builder->process)->former, address);
}

static void push_address(struct stack_builder *builder, enum cpu_mode mode, uint64_t address,
                         bool is_interrupted)
{
    if (!is_interrupted)
        address = (builder->has_thumb_bit ? address & ~UINT64_C(1) : address) - 1;
    const struct region *region = NULL;
    if (mode >= MODE_HYPERVISOR && mode <= MODE_GUEST_USER)
        region = region_elsewhere(builder, mode);
    else if (mode != MODE_KERNEL)
        region = stack_user_region(builder, address);
    if (!region && mode == MODE_USER && is_interrupted)
        region = region_before_exec(builder, address);
    if (!region && mode != MODE_USER)
        region = kernel_region(&builder->code->kernel, address);
    vec_push(&builder->stack, stack_frame_in(builder, region, address));
}

static bool locate_for_unwinder(void *context, uint64_t address, struct unwind_place *place)
{
    struct stack_builder *builder = context;
    const struct region *region = stack_user_region(builder, address);
    if (region)
        *place = code_unwind_place(builder->code, region, address, PURPOSE_UNWIND);
    return region;
}

static void push_unwound(struct stack_builder *builder, const struct recorded_event *event,
                         const struct perf_sample *sample, bool has_leaf)
{
    const struct unwind_sample input = {
        arch_find(builder->machine_name, sample->register_abi == REGISTER_ABI_32),
        event->user_register_mask,
        sample->registers,
        sample->stack,
        locate_for_unwinder,
        .context = builder};
    if (!input.arch) {
        stack_stop_short(builder,
                         builder->machine_name ? STOP_UNKNOWN_ARCHITECTURE : STOP_BINARY_MISSING,
                         sample->address);
        return;
    }
    if (!builder->unwound_stack)
        builder->unwound_stack = NEW(struct unwind_result);
    const struct unwind_result *result = builder->unwound_stack;
    unwind_stack(&input, builder->unwound_stack);
    for (size_t i = has_leaf; i < result->count; i++)
        push_address(builder, MODE_USER, result->frames[i].address,
                     result->frames[i].is_interrupted);
    const bool lacks_copy =
        !sample->stack.left && (result->end == STOP_COPY_TOO_SMALL || result->end == STOP_CORRUPT);
    if (result->end != STOP_AT_ROOT)
        stack_stop_short(builder, lacks_copy ? STOP_NO_COPY : result->end,
                         result->count ? result->frames[result->count - 1].address : 0);
}

/* In call-stack mode the CPU keeps only the calls that have not returned. */
static void push_branches(struct stack_builder *builder, struct cursor branches)
{
    while (branches.left) {
        const uint64_t call = cursor_u64(&branches);
        cursor_skip(&branches, BRANCH_REST_SIZE);
        if (call)
            stack_push_user(builder, call);
    }
}

enum user_stack_source {
    FROM_FRAME_POINTERS,
    FROM_RECORDER,   /* Already unwound, and marked as notes.h says. */
    FROM_SIMPLEPERF, /* Already unwound, or at least with every address moved into its call. */
    FROM_BRANCHES,
    FROM_STACK_COPY,
};

static enum user_stack_source source_of(const struct stack_builder *builder,
                                        const struct recorded_event *event,
                                        const struct perf_sample *sample)
{
    if (event->sample_type & SAMPLE_STACK_USER && sample->register_abi != REGISTER_ABI_NONE)
        return FROM_STACK_COPY;
    if (event->branch_sample_type & BRANCH_CALL_STACK && sample->branches.left)
        return FROM_BRANCHES;
    if (builder->code->facts->simpleperf.is_writer)
        return FROM_SIMPLEPERF;
    const char *mode = builder->code->facts->unwind_mode;
    return mode && (sample->after_cpu & SAMPLE_NOTE_UNWOUND || !text_equals(mode, "fp"))
               ? FROM_RECORDER
               : FROM_FRAME_POINTERS;
}

/* A walk along a call chain, whose marks say whose addresses follow. */
struct chain_walk {
    const struct recorded_event *event;
    const struct perf_sample *sample;
    enum user_stack_source source;
    struct cursor chain;
    enum cpu_mode mode;
    bool is_interrupted; /* The next address. */
    size_t mark_count;
    uint64_t last_address; /* Within the last frame that was pushed. */
};

static enum cpu_mode mode_after(uint64_t mark, enum cpu_mode before)
{
    switch (mark) {
    case CONTEXT_HYPERVISOR:
        return MODE_HYPERVISOR;
    case CONTEXT_KERNEL:
        return MODE_KERNEL;
    case CONTEXT_USER:
        return MODE_USER;
    case CONTEXT_GUEST:
    case CONTEXT_GUEST_KERNEL:
        return MODE_GUEST_KERNEL;
    case CONTEXT_GUEST_USER:
        return MODE_GUEST_USER;
    default:
        return before;
    }
}

static bool next_address(struct chain_walk *walk, uint64_t *address)
{
    while (walk->chain.left) {
        *address = cursor_u64(&walk->chain);
        if (*address < CONTEXT_LOWEST)
            return true;
        walk->mode = mode_after(*address, walk->mode);
        walk->is_interrupted = true;
        walk->mark_count++;
    }
    return false;
}

/*
 * The chain usually starts with the sample's own address again. A precise event's starts with the
 * later one at which the interrupt arrived, which is no caller either.
 */
static void skip_doubled_leaf(struct chain_walk *walk)
{
    struct chain_walk ahead = *walk;
    uint64_t first;
    bool has_first = next_address(&ahead, &first);
    /* The program may even have entered the kernel by then. */
    const bool has_skidded_into_kernel = has_first && walk->event->is_precise &&
                                         walk->mode == MODE_USER && ahead.mode == MODE_KERNEL &&
                                         first != walk->sample->address;
    while (has_skidded_into_kernel && has_first && ahead.mode == MODE_KERNEL)
        has_first = next_address(&ahead, &first);
    if (has_skidded_into_kernel && !has_first)
        walk->chain = ahead.chain;
    const bool is_doubled = has_first && (first == walk->sample->address ||
                                          (walk->event->is_precise && ahead.mode == walk->mode));
    if (is_doubled || (has_first && ahead.mode == walk->mode)) {
        ahead.chain = is_doubled ? ahead.chain : cursor_at(walk->chain, 8 * ahead.mark_count);
        *walk = ahead;
    }
    walk->is_interrupted = false;
}

/* A quicker push_address, for as long as the chain stays in the kernel proper. */
static void push_kernel_callers(struct stack_builder *builder, struct cursor *chain)
{
    const struct recorded_kernel *kernel = &builder->code->kernel;
    for (struct cursor ahead = *chain; ahead.left; *chain = ahead) {
        const uint64_t address = cursor_u64(&ahead);
        const uint64_t call = (address & ~(uint64_t)builder->has_thumb_bit) - 1;
        if (address >= CONTEXT_LOWEST || kernel_region(kernel, call) != &kernel->image)
            return;
        const struct frame_key key = {call, kernel->image.owner.segment->number};
        vec_push(&builder->stack, frames_intern_fixed(&builder->code->store.frames, key));
    }
}

/* It is a callee of the native frame that the chain has before it. False for any other address. */
static bool push_script_frame(struct stack_builder *builder, uint64_t address)
{
    const uint64_t noted = address & ~SCRIPT_ADDRESS_UNPLACED;
    if (!script_frames_find(&builder->code->scripts, noted))
        return false;
    const frame_id id = frames_intern(&builder->code->store.frames, (struct frame_key){noted});
    vec_push(&builder->stack, id);
    if (noted == address && builder->stack.count > 1) {
        frame_id *last = vec_last(&builder->stack);
        last[0] = last[-1];
        last[-1] = id;
    }
    return true;
}

/* Pushes one address and, if it is the user's first, its callers. False once the stack is whole. */
static bool push_from_chain(struct stack_builder *builder, struct chain_walk *walk,
                            uint64_t address)
{
    const bool is_user = walk->mode == MODE_USER;
    if (walk->source == FROM_RECORDER && push_script_frame(builder, address))
        return true;
    if (is_user && walk->source == FROM_STACK_COPY)
        return false;
    if (builder->code->facts->simpleperf.is_writer) {
        push_address(builder, walk->mode, address, true);
        return !is_user || walk->source == FROM_SIMPLEPERF;
    }
    walk->last_address = address - !walk->is_interrupted;
    if (address || walk->is_interrupted)
        push_address(builder, walk->mode, address, walk->is_interrupted);
    walk->is_interrupted = false;
    if (walk->mode == MODE_KERNEL)
        push_kernel_callers(builder, &walk->chain);
    if (!is_user || walk->source == FROM_RECORDER)
        return true;
    return walk->source == FROM_FRAME_POINTERS &&
           frame_chain_follow(builder, walk->event, walk->sample, address, &walk->chain);
}

/* False if the walk was ended before the chain was. */
static bool push_chain(struct stack_builder *builder, struct chain_walk *walk)
{
    uint64_t address = walk->sample->address;
    if (walk->event->sample_type & SAMPLE_IP) {
        skip_doubled_leaf(walk);
        walk->is_interrupted = true;
        if (walk->mode == MODE_USER && walk->source == FROM_STACK_COPY)
            stack_push_user(builder, address);
        if (!push_from_chain(builder, walk, address))
            return false;
    }
    while (next_address(walk, &address))
        if (!push_from_chain(builder, walk, address))
            return false;
    return true;
}

static bool reached_kernel_limit(const struct chain_walk *walk)
{
    const size_t limit = walk->event->most_frames ? walk->event->most_frames : KERNEL_MOST_FRAMES;
    return walk->sample->call_chain.left / sizeof(uint64_t) - walk->mark_count == limit;
}

static enum stop_cause stored_cause(const struct perf_sample *sample)
{
    const uint32_t stored = sample->after_cpu & SAMPLE_NOTE_STOP_CAUSE;
    return stored && stored < STOP_CAUSE_COUNT ? (enum stop_cause)stored : STOP_UNEXPLAINED;
}

static void release_pages_if_due(struct stack_builder *builder)
{
    const size_t frame_count = builder->code->store.frames.list.count;
    if (frame_count - builder->frames_at_last_release <= NEW_FRAMES_BETWEEN_RELEASES)
        return;
    code_release_pages(builder->code);
    builder->frames_at_last_release = frame_count;
}

void stack_build(struct stack_builder *builder, struct process *process,
                 const struct recorded_event *event, const struct perf_sample *sample)
{
    release_pages_if_due(builder);
    builder->account->stacks++;
    builder->stack.count = 0;
    builder->process = process;
    builder->time = sample->time;
    builder->recent = (struct region){0};
    if (!builder->machine_name)
        find_architecture(builder);
    if (event->wait_form == WAIT_RECORDED && !sample->address && !sample->call_chain.left) {
        vec_push(&builder->stack, stack_marker(builder, FRAME_UNSAMPLED_WAIT));
        return;
    }
    struct chain_walk walk = {
        event, sample, source_of(builder, event, sample), sample->call_chain, sample->mode, true};
    const bool reached_end = push_chain(builder, &walk);
    builder->account->unwound += walk.source == FROM_STACK_COPY || walk.source == FROM_RECORDER;
    if (walk.source == FROM_STACK_COPY)
        push_unwound(builder, event, sample,
                     sample->mode == MODE_USER && event->sample_type & SAMPLE_IP);
    else if (walk.source == FROM_BRANCHES)
        push_branches(builder, sample->branches);
    else if (walk.source == FROM_RECORDER && walk.is_interrupted && walk.mode == MODE_USER)
        stack_stop_short(builder, stored_cause(sample), walk.last_address);
    else if (walk.source == FROM_FRAME_POINTERS && reached_end && reached_kernel_limit(&walk))
        stack_stop_short(builder, STOP_KERNEL_DEPTH_LIMIT, 0);
}

void stack_prefetch(const struct stack_builder *builder, const struct perf_record *record)
{
    const struct region *region = &builder->recent;
    if (!record || record->type != RECORD_SAMPLE || !record->event || !region->owner.segment)
        return;
    const uint64_t address = perf_sample_address(record);
    const struct frame_key leaf = {region_file_offset(region, address),
                                   region->owner.segment->number};
    if (region_holds(region, address))
        frames_prefetch(&builder->code->store.frames, leaf);
}

void stack_builder_deinit(struct stack_builder *builder)
{
    vec_free(&builder->stack);
    free(builder->unwound_stack);
}
