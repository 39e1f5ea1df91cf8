#include "lib/unwind/unwind.h"

#include "lib/unwind/module.h"
#include "lib/unwind/walk.h"

/* A load further than this above the copy is a wild one, and no sign of a deep stack. */
#define LARGEST_STACK (64 * MIB)
#define PREFETCHED_BYTES KIB

static void load_registers(const struct unwind_sample *sample, struct frame_state *frame)
{
    const struct register_order order = sample->arch->perf_order;
    struct cursor values = sample->registers;
    for (uint64_t mask = sample->register_mask; mask && values.left; mask &= mask - 1) {
        const int position = __builtin_ctzll(mask);
        const uint64_t value = frame_wrap(frame, cursor_u64(&values));
        if (position < order.count && order.numbers[position] != NO_REGISTER)
            set_register(&frame->registers, order.numbers[position], value);
        else if (position && position == sample->arch->vector_size_register)
            frame->vector_size = value;
    }
    frame->assumes_vector_size = !frame->vector_size;
    if (frame->assumes_vector_size)
        frame->vector_size = sample->usual_vector_size;
}

static inline bool follow(struct frame_state *frame, const struct register_rule *recipe,
                          uint64_t *value)
{
    uint64_t base = frame->cfa;
    if (recipe->base == BASE_EXPRESSION
            ? !frame_evaluate(frame, recipe->operations, recipe->operation_count, &base)
            : recipe->base != BASE_CFA && !frame_register(frame, recipe->base, &base))
        return false;
    *value = frame_wrap(frame, base + (uint64_t)(int64_t)recipe->offset);
    return !recipe->loads || frame_load(frame, *value, value);
}

static bool find_cfa(struct stack_walk *walk, const struct unwind_rule *rule)
{
    struct frame_state *frame = &walk->frame;
    const struct arch *arch = frame->arch;
    /* The frame pointer is exact, and the rule says how far below the CFA its record is. */
    for (uint8_t i = 0; walk->sp_is_guess && rule->cfa.base == arch->sp && i < rule->saved_count;
         i++) {
        const struct register_rule *saved = &rule->saved[i];
        if (saved->target == arch->fp && saved->base == BASE_CFA && !rule->is_signal_return &&
            frame_register(frame, arch->fp, &frame->cfa)) {
            frame->cfa -= (uint64_t)(int64_t)saved->offset;
            return true;
        }
    }
    return follow(frame, &rule->cfa, &frame->cfa);
}

static void restore_registers(struct frame_state *frame, const struct unwind_rule *rule)
{
    uint64_t values[REGISTER_COUNT];
    uint64_t restored = 0, lost = 0;
    const uint64_t sp = frame->registers.values[frame->arch->sp];
    for (uint8_t i = 0; i < rule->saved_count; i++) {
        frame->unreadable_address = UINT64_MAX;
        if (follow(frame, &rule->saved[i], &values[i]))
            restored |= UINT64_C(1) << i;
        /* In an epilogue, a slot below the stack pointer has been popped into its register. */
        else if (frame->unreadable_address >= sp)
            lost |= UINT64_C(1) << rule->saved[i].target;
    }
    frame->registers.known &= ~lost;
    set_register(&frame->registers, frame->arch->sp, frame->cfa - frame->arch->cfa_bias);
    for (uint8_t i = 0; i < rule->saved_count; i++)
        if (restored >> i & 1)
            set_register(&frame->registers, rule->saved[i].target, values[i]);
}

static inline bool locate(const struct stack_walk *walk, struct unwind_frame frame,
                          struct unwind_place *place)
{
    /* A call that does not return can be the last instruction of its mapping. */
    const uint64_t into_call = !frame.is_interrupted;
    const uint64_t address = arch_code_address(walk->frame.arch, frame.address);
    if (!walk->sample->locate(walk->sample->context, address - into_call, place))
        return false;
    place->file_offset += into_call;
    return true;
}

/* A signature fills the bits above the address, and a sample does not say how wide that is. */
static bool locate_caller(const struct stack_walk *walk, struct unwind_frame *caller,
                          struct unwind_place *place)
{
    const uint64_t signed_address = caller->address;
    for (unsigned attempt = 0; !locate(walk, *caller, place); attempt++)
        if (!arch_strip_signature(walk->frame.arch, signed_address, attempt, &caller->address))
            return false;
    return true;
}

static enum stop_cause end_for_failed_load(const struct frame_state *frame)
{
    const uint64_t distance = frame->unreadable_address - frame->stack_address;
    return distance < LARGEST_STACK ? STOP_COPY_TOO_SMALL : STOP_CORRUPT;
}

static bool is_plausible_return(const struct stack_walk *walk, struct unwind_frame caller,
                                struct unwind_place place)
{
    const bool is_thumb = caller.address != arch_code_address(walk->frame.arch, caller.address);
    return caller.is_interrupted || !place.module ||
           module_return_kind(place.module, place.file_offset, is_thumb) != RETURN_IMPOSSIBLE;
}

/* Only an interrupted function can be without a frame, and only a signal can change stacks. */
static bool makes_progress(const struct stack_walk *walk, const struct unwind_rule *rule)
{
    const struct frame_state *frame = &walk->frame;
    const uint64_t sp = frame->registers.values[frame->arch->sp];
    const uint64_t caller_sp = frame->cfa - frame->arch->cfa_bias;
    if (rule->is_signal_return)
        return true;
    if (walk->current->is_interrupted)
        return caller_sp >= sp;
    return caller_sp > sp &&
           (rule->return_address.loads || rule->return_address.base != frame->arch->link);
}

bool walk_step(struct stack_walk *walk, const struct unwind_rule *rule, struct unwind_frame *caller,
               enum stop_cause *end)
{
    struct frame_state *frame = &walk->frame;
    *caller = (struct unwind_frame){.is_interrupted = rule->caller_is_interrupted};
    *end = STOP_CORRUPT;
    frame->unreadable_address = UINT64_MAX;
    if (!find_cfa(walk, rule) || !follow(frame, &rule->return_address, &caller->address)) {
        *end = end_for_failed_load(frame);
        return false;
    }
    if (!caller->address && !rule->has_caller && !rule->is_inexact && !caller->is_interrupted) {
        /* A wrong table finds a zero as easily, so the code itself must be a start. */
        if (walk->place.module && module_is_start(walk->place.module, walk->place.file_offset,
                                                  walk->current->is_interrupted))
            *end = STOP_AT_ROOT;
        return false;
    }
    struct unwind_place place;
    if (!makes_progress(walk, rule) || !locate_caller(walk, caller, &place) ||
        ((rule->is_inexact || frame->rests_on_assumption) &&
         !is_plausible_return(walk, *caller, place)))
        return false;
    restore_registers(frame, rule);
    set_register(&frame->registers, frame->arch->pc, caller->address);
    walk->current->is_interrupted |= rule->is_signal_return;
    walk->came_from_vdso =
        walk->place.module && module_state(walk->place.module) == MODULE_MISSING_VDSO;
    walk->place = place;
    walk->sp_is_guess = false;
    return true;
}

static inline uint64_t saved_word(const struct frame_state *frame, struct cursor area,
                                  const struct unwind_rule *rule,
                                  const struct register_rule *recipe)
{
    area = cursor_at(area, (uint32_t)recipe->offset - (uint32_t)rule->save_area.offset);
    return cursor_word(&area, frame->arch->word_size);
}

/* What walk_step does with a plain rule when all goes well, in half the time. Else false. */
static bool step_plainly(struct stack_walk *walk, const struct unwind_rule *rule,
                         struct unwind_frame *caller)
{
    struct frame_state *frame = &walk->frame;
    const struct arch *arch = frame->arch;
    uint64_t cfa;
    if (!rule->save_area.size || walk->sp_is_guess || frame->rests_on_assumption ||
        !frame_register(frame, rule->cfa.base, &cfa))
        return false;
    cfa = frame_wrap(frame, cfa + (uint64_t)(int64_t)rule->cfa.offset);
    const struct cursor area =
        frame_take(frame, cfa + (uint64_t)(int64_t)rule->save_area.offset, rule->save_area.size);
    *caller = (struct unwind_frame){saved_word(frame, area, rule, &rule->return_address)};
    struct unwind_place place;
    if (!caller->address || cfa - arch->cfa_bias <= frame->registers.values[arch->sp] ||
        !locate(walk, *caller, &place))
        return false;
    set_register(&frame->registers, arch->sp, cfa - arch->cfa_bias);
    for (uint8_t i = 0; i < rule->saved_count; i++)
        set_register(&frame->registers, rule->saved[i].target,
                     saved_word(frame, area, rule, &rule->saved[i]));
    set_register(&frame->registers, arch->pc, caller->address);
    frame->cfa = cfa;
    walk->came_from_vdso = false;
    walk->place = place;
    return true;
}

static bool step_by_frame_pointer(struct stack_walk *walk, enum stop_cause failure,
                                  struct unwind_frame *caller, enum stop_cause *end)
{
    const struct arch *arch = walk->frame.arch;
    struct unwind_rule rule = {0};
    uint64_t fp;
    if (frame_register(&walk->frame, arch->fp, &fp) && fp % arch->word_size == 0) {
        rule_for_frame_pointer(arch, &rule);
        if (walk_step(walk, &rule, caller, end)) {
            walk->sp_is_guess = !arch->record_tops_frame;
            return true;
        }
        if (*end == STOP_COPY_TOO_SMALL && !walk->place.module)
            return false;
    }
    *end = failure;
    return false;
}

/* Whether the frame record at hand is the current function's own: it holds the link register. */
static bool has_pushed_link(struct frame_state *frame)
{
    uint64_t fp, link, pushed;
    const struct arch *arch = frame->arch;
    return frame_register(frame, arch->fp, &fp) && frame_register(frame, arch->link, &link) &&
           frame_load(frame, fp + (uint64_t)(arch->record_offset + arch->word_size), &pushed) &&
           pushed == link;
}

/*
 * No file holds the vDSO, so away from the device it is always missing. But it keeps frame
 * pointers, and it calls nothing outside itself, so a return into it is a signal handler's.
 */
static bool step_out_of_vdso(struct stack_walk *walk, struct unwind_frame *caller,
                             enum stop_cause *end)
{
    const struct arch *arch = walk->frame.arch;
    struct unwind_rule rule = {0};
    if (!walk->current->is_interrupted && !walk->came_from_vdso) {
        for (const struct signal_return *layout = arch->signal_returns; layout->code; layout++) {
            rule_for_signal_return(arch, layout, &rule);
            if (walk_step(walk, &rule, caller, end))
                return true;
        }
    } else if (walk->current->is_interrupted && arch->vdso_call_frame_size) {
        rule_for_vdso_call(arch, &rule);
        if (walk_step(walk, &rule, caller, end))
            return true;
    } else if (walk->current->is_interrupted && arch->link != NO_REGISTER &&
               arch->fp != NO_REGISTER && !has_pushed_link(&walk->frame)) {
        rule_for_entry(arch, &rule);
        rule.is_inexact = true;
        if (walk_step(walk, &rule, caller, end))
            return walk->sp_is_guess = true;
    }
    return step_by_frame_pointer(walk, STOP_BINARY_MISSING, caller, end);
}

/* Generated code keeps no register for its caller but the frame pointer. */
static bool step_by_runtime(struct stack_walk *walk, struct unwind_frame *caller,
                            enum stop_cause *end)
{
    struct frame_state *frame = &walk->frame;
    const struct arch *arch = frame->arch;
    struct unwind_caller found;
    frame->unreadable_address = UINT64_MAX;
    if (!walk->sample->step_generated(walk->sample->stepper_context, frame, walk->position,
                                      walk->current->is_interrupted, &found)) {
        *end = end_for_failed_load(frame);
        return *end != STOP_COPY_TOO_SMALL &&
               step_by_frame_pointer(walk, STOP_NO_UNWIND_DATA, caller, end);
    }
    *caller = (struct unwind_frame){found.pc};
    *end = STOP_CORRUPT;
    if (found.sp < walk->current->sp || !locate_caller(walk, caller, &walk->place))
        return false;
    frame->registers.known = 0;
    set_register(&frame->registers, arch->pc, caller->address);
    set_register(&frame->registers, arch->sp, found.sp);
    set_register(&frame->registers, arch->fp, found.fp);
    walk->sp_is_guess = walk->came_from_vdso = false;
    return true;
}

static bool step_without_rules(struct stack_walk *walk, struct unwind_frame *caller,
                               enum stop_cause *end)
{
    const struct unwind_module *module = walk->place.module;
    if (!module && walk->sample->step_generated)
        return step_by_runtime(walk, caller, end);
    if (!module)
        return step_by_frame_pointer(walk, STOP_NO_UNWIND_DATA, caller, end);
    if (module_state(module) == MODULE_MISSING_VDSO)
        return step_out_of_vdso(walk, caller, end);
    /* The frame pointer may be some far ancestor's, and only the binary could tell. */
    *end = module_state(module) == MODULE_MISSING ? STOP_BINARY_MISSING : STOP_CORRUPT;
    return false;
}

static bool step_any_way(struct stack_walk *walk, struct unwind_frame *caller, enum stop_cause *end)
{
    struct unwind_module *module = walk->place.module;
    if (walk->is_at_found_record) {
        walk->is_at_found_record = false;
        return step_by_frame_pointer(walk, STOP_CORRUPT, caller, end);
    }
    if (!module || module_arch(module) != walk->frame.arch)
        return step_without_rules(walk, caller, end);
    const struct unwind_rule *rule =
        module_rule(module, walk->place.file_offset, walk->current->is_interrupted);
    if (step_plainly(walk, rule, caller))
        return true;
    if (walk->sample->is_blocked)
        walk_recover_registers(walk, rule);
    uint64_t clone_result;
    if (rule->is_root_in_new_thread && frame_register(&walk->frame, 0, &clone_result) &&
        !clone_result) {
        *end = STOP_AT_ROOT;
        return false;
    }
    if (rule->kind == RULE_STEP)
        return walk_step(walk, rule, caller, end);
    if (rule->kind == RULE_NO_TABLE)
        return step_by_frame_pointer(
            walk, module_has_code(module) ? STOP_NO_UNWIND_DATA : STOP_BINARY_MISSING, caller, end);
    if (rule->kind == RULE_STEP_ON_GOROUTINE)
        return walk_step_on_goroutine(walk, rule, caller, end);
    if (rule->kind == RULE_STEP_FROM_GO_VDSO)
        return walk_step_from_go_vdso(walk, rule, caller, end);
    *end = rule->kind == RULE_ROOT          ? STOP_AT_ROOT
           : rule->kind == RULE_OTHER_STACK ? STOP_GO_CHANGED_STACKS
                                            : STOP_CORRUPT;
    return false;
}

/* The copy is cold, and each load depends on the last, so the lines ahead are asked for early. */
static void prefetch_stack(struct stack_walk *walk)
{
    const struct frame_state *frame = &walk->frame;
    const uint64_t depth = frame->registers.values[frame->arch->sp] - frame->stack_address;
    if (depth >= frame->stack.left)
        return;
    const size_t end = MIN_OF((size_t)depth + PREFETCHED_BYTES, frame->stack.left);
    for (walk->prefetched = MAX_OF(walk->prefetched, (size_t)depth); walk->prefetched < end;
         walk->prefetched += CACHE_LINE_BYTES)
        __builtin_prefetch(frame->stack.next + walk->prefetched);
}

void unwind_stack(const struct unwind_sample *sample, struct unwind_result *result)
{
    const struct arch *arch = sample->arch;
    struct stack_walk walk = {.sample = sample, .frame = {.arch = arch, .stack = sample->stack}};
    load_registers(sample, &walk.frame);
    struct unwind_frame next = {.is_interrupted = true};
    result->count = result->used_bytes = 0;
    result->reached_goroutine = result->went_past_copy = false;
    uint64_t first_fp = 0;
    frame_register(&walk.frame, arch->fp, &first_fp);
    result->end = STOP_CORRUPT;
    if (!frame_register(&walk.frame, arch->pc, &next.address))
        return;
    const bool can_walk = frame_register(&walk.frame, arch->sp, &walk.frame.stack_address) &&
                          locate(&walk, next, &walk.place);
    do {
        if (result->count == LIMIT_UNWIND_FRAMES) {
            result->end = STOP_TOO_DEEP;
            break;
        }
        walk.position = result->count;
        walk.current = &result->frames[result->count++];
        *walk.current = next;
        walk.current->sp = walk.frame.registers.values[arch->sp];
        prefetch_stack(&walk);
    } while (can_walk && step_any_way(&walk, &next, &result->end));
    if (result->end == STOP_COPY_TOO_SMALL && first_fp)
        walk_past_copy(&walk, first_fp, result);
    result->reached_goroutine = walk.is_on_goroutine;
    result->used_bytes = walk.is_on_goroutine ? walk.system_stack_bytes : walk.frame.used_bytes;
}
