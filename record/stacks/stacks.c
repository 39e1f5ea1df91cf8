#include "record/stacks/stacks.h"

#include "record/runtimes/scripts.h"
#include "record/tasks/mappings.h"
#include "record/tasks/snapshot.h"

/* Other unwinders read a little further than ours. */
#define STORED_MARGIN_BYTES 32
/* What the kernel may take from a copy, to fit a record's other fields into 64 KiB. */
#define OTHER_FIELDS_BYTES (2 * KIB)

void stacks_init(struct live_unwinder *stacks, const struct record_options *options,
                 const struct host_platform *platform, struct tracker *tracker,
                 struct kernel_names *kernel_names, size_t event_copy_bytes)
{
    const char *name = platform->names.machine;
    *stacks = (struct live_unwinder){
        .mode = options->unwind,
        .platform = platform,
        .archs = {arch_find(name, false), arch_find(name, true)},
        .tracker = tracker,
        .kernel_names = kernel_names,
        .event_copy_bytes = event_copy_bytes,
        .result = NEW(struct unwind_result),
    };
}

void stacks_deinit(struct live_unwinder *stacks)
{
    free(stacks->result);
    vec_free(&stacks->chain);
    stop_totals_deinit(&stacks->stops);
}

static void note_vdso_function(struct live_unwinder *stacks, const struct region *region,
                               uint64_t address)
{
    struct tracker *tracker = stacks->tracker;
    struct tracked_process *tracked = stacks->process->data;
    const struct elf_symbol symbol =
        vdso_find(&region->owner.binary->vdso, address - region->start);
    if (symbol.name && !map_put(&tracked->noted_vdso_functions, symbol.start, tracked))
        emit_note(tracker->out, (struct recorder_note){NOTE_SYMBOL, stacks->process->pid,
                                                       tracker->time, region->start + symbol.start,
                                                       symbol.end - symbol.start, symbol.name});
}

/* An address in no mapping is usually a stray word. In a gap, its mapping may have been dropped. */
static void explain_unmapped(struct live_unwinder *stacks, uint64_t address)
{
    const uint64_t page = address & ~(uint64_t)(SMALLEST_PAGE_BYTES - 1);
    if (!stacks->tracker->gaps.is_open &&
        !((struct tracked_process *)stacks->process->data)->may_have_exec)
        return;
    mappings_miss(stacks->tracker, stacks->process, page, page + SMALLEST_PAGE_BYTES);
    stacks->noted = NULL;
}

static void note_frame(struct live_unwinder *stacks, struct unwind_frame frame)
{
    struct tracker *tracker = stacks->tracker;
    const uint64_t address = frame.address - !frame.is_interrupted;
    if (stacks->noted && region_holds(stacks->noted, address))
        return;
    const struct region *region = space_find(&stacks->process->space, address);
    if (!region) {
        explain_unmapped(stacks, address);
        return;
    }
    struct live_binary *binary = region->owner.binary;
    binary_set_mark_sampled(tracker->binaries, binary);
    if (binary->vdso.file)
        note_vdso_function(stacks, region, address);
    else if (binary->kind == BINARY_GENERATED)
        mappings_note_generated(tracker, stacks->process, address);
    else
        stacks->noted = region;
}

static bool locate(void *context, uint64_t address, struct unwind_place *place)
{
    struct live_unwinder *stacks = context;
    if (!stacks->located || !region_holds(stacks->located, address)) {
        stacks->located = space_find(&stacks->process->space, address);
        if (!stacks->located)
            return false;
        stacks->module =
            binary_set_module(stacks->tracker->binaries, stacks->located->owner.binary);
    }
    const struct region *region = stacks->located;
    *place = (struct unwind_place){stacks->module, region_file_offset(region, address)};
    /* The tables are then another file's, which may be laid out otherwise. */
    if (!region->owner.binary->file.elf)
        *place = unwind_module_place(
            place->module,
            (struct mapped_part){region->start, region->file_offset, region->end - region->start},
            place->file_offset);
    return true;
}

static uint64_t mask_of(const struct live_unwinder *stacks, const struct live_sample *sample)
{
    return sample->few_registers ? sample->few_registers : stacks->platform->register_mask;
}

/* No later unwinder could do anything with so few registers. */
static enum unwind_mode mode_of(const struct live_unwinder *stacks,
                                const struct live_sample *sample)
{
    return sample->few_registers ? UNWIND_MODE_AUTO : stacks->mode;
}

static uint64_t register_of(const struct live_unwinder *stacks, const struct live_sample *sample,
                            const uint8_t numbers[2])
{
    const bool is_32_bit = sample->fields.abi == REGISTER_ABI_32;
    const uint64_t value = sample_register(sample, mask_of(stacks, sample), numbers[is_32_bit]);
    return is_32_bit ? (uint32_t)value : value;
}

/* In exit and exec, the registers outlive the memory that they point to. */
static bool has_user_stack(const struct live_unwinder *stacks, const struct live_sample *sample)
{
    if (sample->fields.abi == REGISTER_ABI_NONE)
        return false;
    if (!sample->fields.in_kernel)
        return true;
    const uint64_t pc = register_of(stacks, sample, stacks->platform->registers->pc);
    if (sample->fields.stack.left && space_find(&stacks->process->space, pc))
        return true;
    return pc && !kernel_names_show_teardown(stacks->kernel_names, sample->fields.kernel_chain);
}

/* Where the last stack stops, or NULL. */
static struct live_binary *last_binary(const struct live_unwinder *stacks)
{
    const struct unwind_result *result = stacks->result;
    if (!result->count)
        return NULL;
    const struct unwind_frame last = result->frames[result->count - 1];
    const struct region *region =
        space_find(&stacks->process->space, last.address - !last.is_interrupted);
    return region ? region->owner.binary : NULL;
}

static bool has_found_more_tables(const struct live_unwinder *stacks)
{
    const enum stop_cause end = stacks->result->end;
    if (end != STOP_NO_UNWIND_DATA && end != STOP_BINARY_MISSING && end != STOP_CORRUPT)
        return false;
    struct live_binary *binary = last_binary(stacks);
    return binary && binary_set_seek_unwind_data(stacks->tracker->binaries, binary);
}

static void unwind(struct live_unwinder *stacks, const struct live_sample *sample,
                   struct sample_id origin)
{
    const uint64_t mask = mask_of(stacks, sample);
    const size_t size = (size_t)__builtin_popcountll(mask) * sizeof *sample->fields.registers;
    const struct call_chain chain = sample->fields.user_chain;
    struct unwind_sample state = {
        .arch = stacks->archs[sample->fields.abi == REGISTER_ABI_32],
        .register_mask = mask,
        .registers = cursor_over(sample->fields.registers, size, HOST_IS_BIG_ENDIAN),
        .stack = sample->fields.stack,
        .locate = locate,
        .context = stacks,
        .goroutine = sample->goroutine,
        .frame_chain =
            cursor_over(chain.addresses, chain.count * sizeof *chain.addresses, HOST_IS_BIG_ENDIAN),
        .usual_vector_size = stacks->platform->vector_size,
        .is_blocked = sample->few_registers != 0,
    };
    struct hotspot *jvm = map_get(&stacks->tracker->scripts->jvms, origin.pid);
    do {
        stacks->located = NULL;
        if (jvm && mode_of(stacks, sample) != UNWIND_MODE_LATER)
            hotspot_assist(jvm, origin.time, &state);
        unwind_stack(&state, stacks->result);
    } while (has_found_more_tables(stacks));
    for (size_t i = 0; i < stacks->result->count; i++)
        note_frame(stacks, stacks->result->frames[i]);
}

static bool is_copy_full(const struct live_unwinder *stacks, const struct live_sample *sample)
{
    const size_t copied = sample->fields.stack.left + sample->goroutine.bytes.left;
    return copied >= MIN_OF(stacks->event_copy_bytes, RECORD_LARGEST_SIZE - OTHER_FIELDS_BYTES);
}

/* The unwinder knows neither how large the copy could have been, nor what a binary is. */
static enum stop_cause count_stop(struct live_unwinder *stacks, const struct live_sample *sample)
{
    const struct live_binary *last = last_binary(stacks);
    const enum binary_kind kind = last ? last->kind : BINARY_FILE;
    const char *path = last ? last->path : NULL;
    enum stop_cause cause = stacks->result->end;
    if (kind == BINARY_MISSED) {
        cause = STOP_MAPPING_MISSED;
    } else if (cause == STOP_COPY_TOO_SMALL && !is_copy_full(stacks, sample)) {
        cause = STOP_COPY_CUT;
    } else if (cause == STOP_NO_UNWIND_DATA && kind == BINARY_VDSO) {
        cause = STOP_VDSO_WITHOUT_DATA;
    } else if (cause == STOP_NO_UNWIND_DATA && kind == BINARY_GENERATED) {
        cause = STOP_IN_GENERATED_CODE;
        path = ((const struct tracked_process *)stacks->process->data)->runtime;
    }
    stacks->flaws.stops_short = true;
    stacks->flaws.stop = stop_totals_add(&stacks->stops, cause, path);
    return cause;
}

/* With the markers and the script frames that notes.h describes. */
static struct call_chain chain_of_result(struct live_unwinder *stacks,
                                         const placed_script_list *scripts)
{
    const struct unwind_result *result = stacks->result;
    size_t next = 0;
    stacks->chain.count = 0;
    for (size_t i = 0; i < result->count; i++) {
        if (i > 0 && result->frames[i].is_interrupted)
            vec_push(&stacks->chain, CONTEXT_USER);
        vec_push(&stacks->chain, result->frames[i].address);
        for (; next < scripts->count && scripts->items[next].native == i; next++)
            vec_push(&stacks->chain, scripts->items[next].address);
    }
    for (; next < scripts->count; next++)
        vec_push(&stacks->chain, scripts->items[next].address | SCRIPT_ADDRESS_UNPLACED);
    if (result->end != STOP_AT_ROOT)
        vec_push(&stacks->chain, CONTEXT_USER);
    return (struct call_chain){stacks->chain.items, stacks->chain.count};
}

static uint64_t live_bytes(const struct live_unwinder *stacks, struct thread *thread, uint64_t sp)
{
    struct address_range *stack = &thread->stack;
    if ((sp < stack->start || sp >= stack->end) && stacks->tracker->has_proc) {
        const struct address_range found = snapshot_stack(thread->process->pid, thread->tid, sp);
        *stack = found.end ? found : *stack;
    }
    return sp >= stack->start && sp < stack->end ? stack->end - sp : UINT64_MAX;
}

/* A copy runs on past the frames, into the environment or whatever is mapped above them. */
static void prepare_to_store(struct live_unwinder *stacks, struct thread *thread, uint64_t sp,
                             struct live_sample *sample)
{
    const uint64_t needed = stacks->result->end == STOP_AT_ROOT && !stacks->result->went_past_copy
                                ? stacks->result->used_bytes + STORED_MARGIN_BYTES
                                : live_bytes(stacks, thread, sp);
    sample->fields.stack.left = (size_t)MIN_OF(sample->fields.stack.left, needed);
    /* Where the stack leads may not be known yet, so any of the binaries may be needed. */
    space_each (region, &stacks->process->space)
        binary_set_mark_sampled(stacks->tracker->binaries, region->owner.binary);
}

static const placed_script_list *read_scripts(struct live_unwinder *stacks,
                                              const struct live_sample *sample,
                                              struct sample_id origin)
{
    const struct sampled_event *event = &stacks->tracker->capture->sampled.items[sample->event];
    const struct script_request request = {
        origin, sample->event, !sample->few_registers && event->type == EVENT_TRACEPOINT,
        sample->few_registers != 0};
    const uint64_t *losses = stacks->tracker->scripts->account.samples;
    const uint64_t unknown = losses[SCRIPT_NOT_YET_KNOWN], changing = losses[SCRIPT_CHANGING];
    const placed_script_list *scripts =
        scripts_frames(stacks->tracker->scripts, request, stacks->tracker->time, stacks->result);
    stacks->flaws.loss = losses[SCRIPT_NOT_YET_KNOWN] > unknown ? SCRIPT_NOT_YET_KNOWN
                         : losses[SCRIPT_CHANGING] > changing   ? SCRIPT_CHANGING
                                                                : SCRIPT_NO_LOSS;
    return scripts;
}

/* A stack that is to be stored is unwound too, for the names that cannot wait. */
static struct stack_reading take_user_stack(struct live_unwinder *stacks, struct thread *thread,
                                            struct live_sample *sample, struct sample_id origin)
{
    unwind(stacks, sample, origin);
    const struct stack_reading reading = {
        .tid = thread->tid,
        .sp = register_of(stacks, sample, stacks->platform->registers->sp),
        .copied_bytes = sample->fields.stack.left,
        .used_bytes = stacks->result->used_bytes,
        .end = stacks->result->went_past_copy ? STOP_COPY_TOO_SMALL : stacks->result->end,
    };
    if (mode_of(stacks, sample) == UNWIND_MODE_LATER) {
        sample->fields.user_chain.count = 0;
        prepare_to_store(stacks, thread, reading.sp, sample);
        return reading;
    }
    sample->fields.user_chain = chain_of_result(stacks, read_scripts(stacks, sample, origin));
    if (stacks->result->end != STOP_AT_ROOT)
        sample->fields.note = count_stop(stacks, sample);
    return reading;
}

/* Has the BPF program copy no more of the thread's stack than is in use. */
static void learn_stack_end(const struct live_unwinder *stacks, const struct live_sample *sample,
                            struct stack_reading reading)
{
    struct bpf_sampler *sampler = stacks->tracker->capture->sampler;
    if (sampler && !sample->few_registers && !sample->knows_stack_end &&
        !stacks->result->reached_goroutine)
        bpf_sampler_learn(sampler, reading);
}

struct emitted_sample stacks_read(struct live_unwinder *stacks, const struct live_sample *taken)
{
    struct tracker *tracker = stacks->tracker;
    struct live_sample sample = *taken;
    struct thread *thread = tracker_sampled_thread(tracker, sample.fields.origin);
    stacks->process = thread->process;
    stacks->noted = NULL;
    /* Samples from different CPUs can cross by a moment, and no note may be later than its own. */
    sample.fields.origin.time = tracker->time;
    if (sample.fields.in_kernel && !sample.fields.kernel_chain.count)
        sample.fields.kernel_chain = (struct call_chain){&taken->fields.address, 1};
    kernel_names_note(stacks->kernel_names, sample.fields.kernel_chain, tracker->time);
    for (size_t i = 0; stacks->mode == UNWIND_MODE_FP && i < sample.fields.user_chain.count; i++)
        note_frame(stacks, (struct unwind_frame){sample.fields.user_chain.addresses[i], i == 0});

    stacks->stack_count++;
    stacks->flaws = (struct stack_flaws){0};
    if (mode_of(stacks, taken) != UNWIND_MODE_AUTO)
        scripts_pass_over(tracker->scripts, sample.fields.origin.pid);
    const bool is_unwound = has_user_stack(stacks, &sample);
    if (is_unwound)
        learn_stack_end(stacks, taken,
                        take_user_stack(stacks, thread, &sample, taken->fields.origin));
    else if (stacks->mode != UNWIND_MODE_FP)
        sample.fields.user_chain.count = 0;
    if (!is_unwound || mode_of(stacks, taken) != UNWIND_MODE_LATER) {
        sample.fields.abi = REGISTER_ABI_NONE;
        sample.fields.stack.left = 0;
    }
    if (taken->few_registers)
        sample.fields.note |= SAMPLE_NOTE_UNWOUND;
    return sample.fields;
}

void stacks_discard(struct live_unwinder *stacks, struct stack_flaws flaws)
{
    stacks->stack_count--;
    if (flaws.stops_short)
        stop_totals_remove(&stacks->stops, flaws.stop);
    if (flaws.loss != SCRIPT_NO_LOSS)
        stacks->tracker->scripts->account.samples[flaws.loss]--;
}
