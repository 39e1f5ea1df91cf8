#include "record/runtimes/hotspot_frames.h"

#include "lib/unwind/frame.h"
#include "record/runtimes/hotspot_progress.h"

#define MOST_INLINED 256
#define RECORD_BYTES 16

/* Bytes below an interpreted frame's frame pointer. */
#define SENDER_SP_SLOT 8
#define LAST_SP_SLOT 16
#define METHOD_SLOT 24

/* What the JVM's tables leave out. Registers go by their DWARF numbers. */
struct interpreter_habits {
    uint8_t bytecode_slot, bytecode_register, sender_sp_register;
};
static const struct interpreter_habits x86_habits = {64, 13, 13}, arm64_habits = {72, 22, 19};

struct step {
    struct hotspot_walk *walk;
    struct frame_state *frame;
    size_t position;
    bool is_interrupted;
    uint64_t pc, sp, fp;
    struct unwind_caller *caller;
};

static bool is_x86(const struct step *step)
{
    return step->frame->arch == &arch_x86_64;
}

static bool lose(struct step *step, enum script_loss loss)
{
    step->walk->loss = loss;
    return false;
}

static void add_frame(struct step *step, uint64_t method, uint32_t bytecode_index)
{
    vec_push(&step->walk->frames, (struct java_frame){step->position, method, bytecode_index});
    step->walk->next_native = step->position + 1;
}

static bool is_in_interpreter(const struct hotspot_code *code, uint64_t pc)
{
    return pc >= code->interpreter_start && pc < code->interpreter_end;
}

/* The scope of the first described address from `pc` on, or 0. */
static uint32_t scope_from(const struct hotspot_layout *layout, const struct hotspot_blob *blob,
                           uint64_t pc, bool *is_exact)
{
    const struct cursor table = cursor_over(blob->pcs.items, blob->pcs.count, false);
    const uint64_t stride = layout->facts[PC_BYTES], count = table.left / stride;
    const int64_t wanted = (int64_t)(pc - blob->code);
    uint64_t low = 0;
    *is_exact = false;
    for (uint64_t high = count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        struct cursor entry = cursor_at(table, middle * stride + layout->facts[PC_OFFSET]);
        const int32_t offset = (int32_t)cursor_u32(&entry);
        *is_exact |= offset == wanted;
        if (offset < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    struct cursor entry = cursor_at(table, low * stride + layout->facts[PC_SCOPE]);
    return cursor_u32(&entry);
}

static bool is_deoptimized(const struct hotspot_blob *blob, uint64_t pc)
{
    return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];
}

/* Whether a call to a Java method can return there. */
static bool is_java_return(struct hotspot_code *code, uint64_t pc)
{
    if (is_in_interpreter(code, pc) || pc == code->call_stub_return)
        return true;
    const struct hotspot_blob *blob = hotspot_blob_at(code, pc);
    bool is_exact = false;
    if (blob && blob->method)
        scope_from(&code->layout, blob, pc, &is_exact);
    return is_exact || (blob && is_deoptimized(blob, pc));
}

static bool leave_by_record(struct step *step, uint64_t record)
{
    step->caller->sp = record + RECORD_BYTES;
    return frame_load(step->frame, record + 8, &step->caller->pc) &&
           frame_load(step->frame, record, &step->caller->fp);
}

static bool leave_without_frame(struct step *step)
{
    *step->caller = (struct unwind_caller){0, step->sp + (is_x86(step) ? 8 : 0), step->fp};
    return is_x86(step) ? frame_load(step->frame, step->sp, &step->caller->pc)
                        : frame_register(step->frame, step->frame->arch->link, &step->caller->pc);
}

/* The interpreter is building a frame, so the sample is the caller's. */
static bool leave_interpreter_entry(struct step *step, const struct interpreter_habits *habits)
{
    struct hotspot_code *code = &step->walk->code;
    struct unwind_caller *caller = step->caller;
    uint64_t sender_sp = 0;
    frame_register(step->frame, habits->sender_sp_register, &sender_sp);
    bool has_left;
    if (step->fp - step->sp < habits->bytecode_slot) {
        has_left = leave_by_record(step, step->fp);
        if (step->fp != step->sp)
            frame_load(step->frame, step->fp - SENDER_SP_SLOT, &sender_sp);
    } else {
        /* The return address is in rax while room is made for the locals. */
        has_left = leave_without_frame(step) &&
                   (is_java_return(code, caller->pc) ||
                    (is_x86(step) && frame_register(step->frame, 0, &caller->pc)));
    }
    caller->sp = sender_sp;
    return (has_left && sender_sp - step->sp <= step->frame->stack.left &&
            is_java_return(code, caller->pc)) ||
           lose(step, SCRIPT_CHANGING);
}

/* A frame that is making a call may be a far ancestor's, unless the stack is where it left it. */
static bool is_far_caller(const struct step *step, uint64_t last_sp)
{
    /* Later versions keep it as a number of words from the frame pointer. */
    const uint64_t address = (int64_t)last_sp < 0 ? step->fp + 8 * last_sp : last_sp;
    return last_sp && address - step->sp > 8;
}

static bool step_interpreted(struct step *step)
{
    const struct interpreter_habits *habits = is_x86(step) ? &x86_habits : &arm64_habits;
    struct frame_state *frame = step->frame;
    uint64_t address = 0, saved = 0, live = 0, last_sp = 0;
    const bool has_frame = frame_load(frame, step->fp - METHOD_SLOT, &address) &&
                           frame_load(frame, step->fp - habits->bytecode_slot, &saved) &&
                           frame_load(frame, step->fp - LAST_SP_SLOT, &last_sp);
    if (!has_frame)
        return step->is_interrupted && leave_interpreter_entry(step, habits);
    const struct hotspot_method *method = hotspot_method_at(&step->walk->code, address);
    if (step->is_interrupted)
        frame_register(frame, habits->bytecode_register, &live);
    const bool is_live = method && live - method->bytecodes < method->bytecode_count;
    const bool is_sound =
        method && (!method->bytecode_count || saved - method->bytecodes < method->bytecode_count);
    if (step->is_interrupted && !is_live && (is_far_caller(step, last_sp) || (method && !is_sound)))
        return leave_interpreter_entry(step, habits);
    if (!is_sound)
        return lose(step, SCRIPT_CODE_GONE);
    add_frame(step, address, (uint32_t)((is_live ? live : saved) - method->bytecodes));
    return leave_by_record(step, step->fp) &&
           frame_load(frame, step->fp - SENDER_SP_SLOT, &step->caller->sp);
}

static enum frame_progress progress_in(const struct step *step, const struct hotspot_blob *blob)
{
    const bool is_in_prologue = step->pc < blob->frame_complete;
    uint8_t code[CODE_WINDOW + 4];
    if (!step->is_interrupted)
        return FRAME_WHOLE;
    if (!target_read(step->walk->code.layout.pid, step->pc - CODE_WINDOW, code, sizeof code))
        return is_in_prologue ? FRAME_ABSENT : FRAME_WHOLE;
    return (is_x86(step) ? hotspot_x86_progress : hotspot_arm64_progress)(code + CODE_WINDOW,
                                                                          is_in_prologue);
}

static bool leave_sized_frame(struct step *step, const struct hotspot_blob *blob)
{
    const enum frame_progress progress = progress_in(step, blob);
    if (progress == FRAME_ABSENT || !blob->frame_bytes)
        return leave_without_frame(step);
    if (progress == FRAME_ROOM_ONLY) {
        const bool has_link = leave_without_frame(step);
        step->caller->sp += blob->frame_bytes;
        return has_link;
    }
    if (progress == FRAME_RECORD_ONLY)
        return leave_by_record(step, step->sp);
    const bool has_left = leave_by_record(step, step->sp + blob->frame_bytes - RECORD_BYTES);
    /* One kind of prologue makes room first, and saves the frame pointer in its last step. */
    if (step->pc < blob->frame_complete && step->fp != step->caller->sp - RECORD_BYTES)
        step->caller->fp = step->fp;
    return has_left;
}

/* A scope is its caller's scope, its method's number and one more than its bytecode index. */
static bool add_scopes(struct step *step, const struct hotspot_blob *blob, uint32_t scope)
{
    const struct hotspot_layout *layout = &step->walk->code.layout;
    const struct cursor scopes = cursor_over(blob->scopes.items, blob->scopes.count, false),
                        methods = cursor_over(blob->metadata.items, blob->metadata.count, false);
    uint64_t method = blob->method;
    if (!scope)
        add_frame(step, method, 0);
    for (unsigned depth = 0; scope && depth < MOST_INLINED; depth++) {
        struct cursor fields = cursor_at(scopes, scope);
        scope = hotspot_unpack(layout, &fields);
        struct cursor slot =
            cursor_at(methods, 8 * ((uint64_t)hotspot_unpack(layout, &fields) - 1));
        const uint32_t index = hotspot_unpack(layout, &fields);
        method = cursor_u64(&slot);
        add_frame(step, method, index ? index - 1 : 0);
    }
    return (!scope && method == blob->method) || lose(step, SCRIPT_CODE_GONE);
}

static bool step_compiled(struct step *step, const struct hotspot_blob *blob)
{
    struct hotspot_walk *walk = step->walk;
    uint64_t pc = step->pc;
    if (!step->is_interrupted && is_deoptimized(blob, pc) &&
        !frame_load(step->frame, step->sp + blob->original_pc_offset, &pc))
        return false;
    bool is_exact;
    const uint32_t scope =
        scope_from(&walk->code.layout, blob, pc + step->is_interrupted, &is_exact);
    /* Every call to a method is described, so this is not the code that made it. */
    if (!step->is_interrupted && !is_exact && walk->next_native == step->position &&
        blob->pcs.count)
        return lose(step, SCRIPT_CODE_GONE);
    if (!add_scopes(step, blob, pc < blob->frame_complete ? 0 : scope) ||
        !leave_sized_frame(step, blob))
        return false;
    return !step->is_interrupted || is_java_return(&walk->code, step->caller->pc) ||
           lose(step, SCRIPT_CHANGING);
}

static bool step_stub(struct step *step, const struct hotspot_blob *blob)
{
    if (blob->frame_bytes && !step->is_interrupted)
        return leave_sized_frame(step, blob);
    const bool is_frameless = blob->is_frameless;
    if (step->is_interrupted && leave_without_frame(step) &&
        is_java_return(&step->walk->code, step->caller->pc))
        return true;
    blob = hotspot_blob_at(&step->walk->code, step->pc);
    if (!blob || is_frameless)
        return lose(step, SCRIPT_CHANGING);
    return blob->frame_bytes ? leave_sized_frame(step, blob) : leave_by_record(step, step->fp);
}

bool hotspot_step(struct hotspot_walk *walk, struct frame_state *frame, size_t position,
                  bool is_interrupted, struct unwind_caller *caller)
{
    struct step step = {walk, frame, position, is_interrupted, .caller = caller};
    frame_register(frame, frame->arch->pc, &step.pc);
    frame_register(frame, frame->arch->sp, &step.sp);
    frame_register(frame, frame->arch->fp, &step.fp);
    if (is_in_interpreter(&walk->code, step.pc))
        return step_interpreted(&step);
    if (step.pc == walk->code.call_stub_return)
        return leave_by_record(&step, step.fp);
    const struct hotspot_blob *blob = hotspot_blob_at(&walk->code, step.pc);
    if (!blob)
        return lose(&step, SCRIPT_CODE_GONE);
    return blob->method ? step_compiled(&step, blob) : step_stub(&step, blob);
}
