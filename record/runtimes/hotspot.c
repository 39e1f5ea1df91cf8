#include "record/runtimes/hotspot.h"

#include <errno.h>

#include "record/runtimes/hotspot_frames.h"

enum jvm_state {
    JVM_UNREAD,
    JVM_KNOWN,
    JVM_UNKNOWN
};

struct hotspot {
    struct interpreter tables;
    uint32_t pid;
    char *path;
    enum jvm_state state;
    uint64_t time;
    bool has_begun; /* The sample in hand has led into generated code. */
    struct hotspot_walk walk;
};

struct hotspot *hotspot_create(const struct interpreter *tables, uint32_t pid, const char *path)
{
    const struct hotspot jvm = {*tables, pid, xstrdup(path)};
    return xmemdup(&jvm, sizeof jvm);
}

void hotspot_destroy(struct hotspot *jvm)
{
    if (!jvm)
        return;
    hotspot_code_deinit(&jvm->walk.code);
    vec_free(&jvm->walk.frames);
    free(jvm->path);
    free(jvm);
}

/* The tables are filled in as the library starts, which is over once generated code runs. */
static void read_layout(struct hotspot *jvm)
{
    uint8_t byte;
    const bool is_known = hotspot_layout_read(&jvm->tables, jvm->pid, &jvm->walk.code.layout);
    if (!target_read(jvm->pid, jvm->tables.walk.root, &byte, 1))
        jvm->walk.loss = errno == EPERM ? SCRIPT_FORBIDDEN : SCRIPT_CODE_GONE;
    else
        jvm->state = is_known ? JVM_KNOWN : JVM_UNKNOWN;
}

static bool step(void *context, struct frame_state *frame, size_t position, bool is_interrupted,
                 struct unwind_caller *caller)
{
    struct hotspot *jvm = context;
    if (jvm->state == JVM_UNREAD && !jvm->walk.loss)
        read_layout(jvm);
    if (jvm->state != JVM_KNOWN || jvm->walk.loss)
        return false;
    if (!jvm->has_begun)
        hotspot_code_begin(&jvm->walk.code, jvm->time);
    jvm->has_begun = true;
    return hotspot_step(&jvm->walk, frame, position, is_interrupted, caller);
}

void hotspot_assist(struct hotspot *jvm, uint64_t time, struct unwind_sample *sample)
{
    jvm->time = time;
    jvm->has_begun = false;
    jvm->walk.frames.count = jvm->walk.next_native = 0;
    jvm->walk.loss = SCRIPT_NO_LOSS;
    sample->step_generated = step;
    sample->stepper_context = jvm;
}

static enum script_loss name_frames(struct hotspot_walk *walk, struct script_names *names,
                                    uint64_t time, placed_script_list *placed)
{
    vec_each (frame, &walk->frames) {
        const struct hotspot_method *method = hotspot_method_at(&walk->code, frame->method);
        if (!method)
            return SCRIPT_CODE_GONE;
        const uint32_t line = hotspot_line_at(&walk->code.layout, method, frame->bytecode_index);
        vec_push(placed, (struct placed_script){
                             NULL, frame->native,
                             script_names_line(names, &runtime_java, &method->code, line, time)});
    }
    return SCRIPT_NO_LOSS;
}

void hotspot_frames(struct hotspot *jvm, struct script_names *names, uint64_t note_time,
                    placed_script_list *placed, struct script_account *account)
{
    if (jvm->state == JVM_UNKNOWN && !account->refusal)
        account->refusal = xasprintf("%s shows only native frames, as its layout is not one that "
                                     "we know from HotSpot 11 to 25",
                                     jvm->path);
    const enum script_loss loss =
        jvm->walk.loss ? jvm->walk.loss : name_frames(&jvm->walk, names, note_time, placed);
    account->samples[loss]++;
    account->runtime = runtime_java.name;
    if (loss != SCRIPT_NO_LOSS)
        placed->count = 0;
    jvm->walk.frames.count = 0;
}
