#include "record/runtimes/scripts.h"

#include <errno.h>

#include "lib/base/clock.h"

/* A thread that has no state is looked for again after this long. */
#define THREAD_SEARCH_INTERVAL (2 * NANOS_PER_MILLI)

struct scripted_process {
    struct interpreter interpreter;
    uint64_t serial;
    uint64_t next_search_time;
    bool is_walked;
};

void scripts_deinit(struct script_reader *scripts)
{
    map_each (entry, &scripts->processes)
        free(entry->value);
    map_each (entry, &scripts->jvms)
        hotspot_destroy(entry->value);
    map_deinit(&scripts->jvms);
    map_deinit(&scripts->processes);
    script_sources_deinit(&scripts->sources);
    script_names_deinit(&scripts->names);
    vec_free(&scripts->placed);
    free(scripts->account.refusal);
}

struct interpreter *scripts_recognize(const struct script_reader *scripts, struct elf_file *file)
{
    const struct runtime *runtime;
    for (size_t i = 0; (runtime = runtime_at(i)); i++) {
        struct interpreter found = {runtime};
        if (scripts->runtimes >> i & 1 && runtime->recognize && runtime->recognize(file, &found))
            return xmemdup(&found, sizeof found);
    }
    return NULL;
}

static void start(struct script_reader *scripts, uint32_t pid, struct scripted_process process)
{
    process.is_walked =
        scripts->sampler && !*process.interpreter.refusal &&
        bpf_sampler_set_script_process(scripts->sampler, pid, &process.interpreter.walk);
    free(map_put(&scripts->processes, pid, xmemdup(&process, sizeof process)));
}

void scripts_add(struct script_reader *scripts, uint32_t pid, const struct interpreter *interpreter,
                 const char *path, uint64_t bias)
{
    struct scripted_process process = {*interpreter, ++scripts->serial};
    process.interpreter.walk.root += bias;
    process.interpreter.loop.start += bias;
    process.interpreter.loop.end += bias;
    process.interpreter.loop_caller.start += bias;
    process.interpreter.loop_caller.end += bias;
    if (interpreter->runtime == &runtime_java && !*interpreter->refusal)
        hotspot_destroy(
            map_put(&scripts->jvms, pid, hotspot_create(&process.interpreter, pid, path)));
    else
        start(scripts, pid, process);
    if (*interpreter->refusal && !scripts->account.refusal)
        scripts->account.refusal =
            xasprintf("%s shows only native frames, as %s", path, interpreter->refusal);
}

/* The child has its parent's code at the same addresses, so what has been read of that still holds.
 */
void scripts_fork(struct script_reader *scripts, uint32_t parent_pid, uint32_t pid)
{
    const struct scripted_process *parent = map_get(&scripts->processes, parent_pid);
    if (parent)
        start(scripts, pid, *parent);
}

void scripts_remove(struct script_reader *scripts, uint32_t pid)
{
    hotspot_destroy(map_remove(&scripts->jvms, pid));
    AUTO_FREE struct scripted_process *process = map_remove(&scripts->processes, pid);
    if (process && process->is_walked)
        bpf_sampler_set_script_process(scripts->sampler, pid, NULL);
}

void scripts_pass_over(struct script_reader *scripts, uint32_t pid)
{
    const struct scripted_process *process = map_get(&scripts->processes, pid);
    const bool is_jvm = map_get(&scripts->jvms, pid);
    if (!is_jvm && (!process || *process->interpreter.refusal))
        return;
    scripts->account.samples[SCRIPT_NOT_UNWOUND]++;
    scripts->account.runtime = is_jvm ? runtime_java.name : process->interpreter.runtime->name;
}

static const struct script_record *raw_frames(struct script_reader *scripts,
                                              const struct scripted_process *process,
                                              struct script_request sample,
                                              const struct unwind_result *stack)
{
    if (sample.is_blocked)
        return script_sources_walk(&scripts->sources, &process->interpreter, sample.origin,
                                   stack->frames[0].sp);
    return script_sources_take(
        &scripts->sources, sample.origin, sample.event,
        bpf_sampler_leaves_kernel_samples(scripts->sampler) ? SCRIPT_TIME_SLACK : 0);
}

static void seek_thread(struct script_reader *scripts, struct scripted_process *process,
                        struct sample_id origin, uint64_t sp)
{
    const struct interpreter *interpreter = &process->interpreter;
    struct script_thread thread;
    if (!interpreter->runtime->find_thread || origin.time < process->next_search_time)
        return;
    if (interpreter->runtime->find_thread(interpreter, origin.pid, origin.tid, sp, &thread))
        bpf_sampler_set_script_thread(scripts->sampler, origin.tid, thread);
    else
        process->next_search_time = origin.time + THREAD_SEARCH_INTERVAL;
}

static bool name_frames(struct script_reader *scripts, const struct scripted_process *process,
                        const struct script_record *record, uint64_t time)
{
    const struct script_owner owner = {&process->interpreter, record->pid, process->serial};
    vec_each (script, &scripts->placed) {
        script->address = script_names_address(&scripts->names, owner, script->frame, time);
        if (!script->address)
            return false;
    }
    if (record->outcome == SCRIPT_TOO_DEEP && scripts->placed.count)
        vec_push(&scripts->placed,
                 (struct placed_script){
                     NULL, vec_last(&scripts->placed)->native,
                     script_names_rest(&scripts->names, owner.interpreter->runtime, time)});
    return true;
}

static enum script_loss loss_by_failed_read(const struct scripted_process *process, uint32_t pid)
{
    uint8_t byte;
    return !target_read(pid, process->interpreter.walk.root, &byte, 1) && errno == EPERM
               ? SCRIPT_FORBIDDEN
               : SCRIPT_CODE_GONE;
}

static bool is_of_another_thread(const struct scripted_process *process,
                                 const struct script_record *record,
                                 const struct unwind_result *stack)
{
    if (record->outcome == SCRIPT_UNKNOWN_THREAD)
        return !process->interpreter.runtime->find_thread;
    return record->stack_size && stack->count &&
           record->stack_top - stack->frames[0].sp > record->stack_size;
}

static enum script_loss find_frames(struct script_reader *scripts, struct scripted_process *process,
                                    struct script_request sample, uint64_t time,
                                    const struct unwind_result *stack)
{
    const struct sample_id origin = sample.origin;
    const struct script_record *record = raw_frames(scripts, process, sample, stack);
    const bool is_running = script_is_running(&process->interpreter, stack);
    if (!record)
        return is_running ? SCRIPT_NOT_YET_KNOWN : SCRIPT_NO_LOSS;
    if (is_of_another_thread(process, record, stack)) {
        if (is_running)
            seek_thread(scripts, process, origin, stack->frames[0].sp);
        return is_running ? SCRIPT_OTHER_THREAD : SCRIPT_NO_LOSS;
    }
    const bool fits = script_place(&process->interpreter, record, stack, &scripts->placed);
    if (fits && scripts->placed.count)
        return name_frames(scripts, process, record, time)
                   ? SCRIPT_NO_LOSS
                   : loss_by_failed_read(process, origin.pid);
    scripts->placed.count = 0;
    if (!is_running)
        return SCRIPT_NO_LOSS;
    seek_thread(scripts, process, origin, stack->frames[0].sp);
    if (record->outcome != SCRIPT_UNKNOWN_THREAD)
        return SCRIPT_CHANGING;
    return loss_by_failed_read(process, origin.pid) == SCRIPT_FORBIDDEN ? SCRIPT_FORBIDDEN
                                                                        : SCRIPT_NOT_YET_KNOWN;
}

const placed_script_list *scripts_frames(struct script_reader *scripts,
                                         struct script_request sample, uint64_t note_time,
                                         const struct unwind_result *stack)
{
    const struct sample_id origin = sample.origin;
    struct scripted_process *process = map_get(&scripts->processes, origin.pid);
    struct hotspot *jvm = map_get(&scripts->jvms, origin.pid);
    scripts->placed.count = 0;
    if (jvm)
        hotspot_frames(jvm, &scripts->names, note_time, &scripts->placed, &scripts->account);
    if (jvm || !process || *process->interpreter.refusal)
        return &scripts->placed;
    const enum script_loss loss = process->is_walked && !sample.is_tracepoint
                                      ? find_frames(scripts, process, sample, note_time, stack)
                                      : SCRIPT_NOT_WALKED;
    scripts->account.samples[loss]++;
    scripts->account.runtime = process->interpreter.runtime->name;
    if (loss != SCRIPT_NO_LOSS)
        scripts->placed.count = 0;
    return &scripts->placed;
}
