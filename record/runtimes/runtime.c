#include "record/runtimes/runtime.h"

#include <sys/uio.h>

#include "record/record.h"

/* Its frames are native ones. The BPF program joins its stacks: see bpf/go_stacks.h. */
const struct runtime runtime_go = {"go"};

const struct runtime *runtime_at(size_t position)
{
    static const struct runtime *const runtimes[] = {
        &runtime_go,   &runtime_node, &runtime_dotnet, &runtime_python,
        &runtime_ruby, &runtime_php,  &runtime_perl,   &runtime_java};
    return position < COUNT_OF(runtimes) ? runtimes[position] : NULL;
}

bool runtimes_include(unsigned runtimes, const struct runtime *runtime)
{
    for (size_t i = 0; runtime_at(i); i++)
        if (runtime_at(i) == runtime)
            return runtimes >> i & 1;
    return false;
}

struct error *record_choose_runtimes(const text_list *names, unsigned *runtimes)
{
    AUTO_VEC byte_buffer known = {0};
    *runtimes = 0;
    vec_each (name, names) {
        unsigned named = 0;
        known.count = 0;
        for (size_t i = 0; runtime_at(i); i++) {
            named |=
                (unsigned)(text_equals(*name, "auto") || text_equals(*name, runtime_at(i)->name))
                << i;
            buffer_printf(&known, ", %s", runtime_at(i)->name);
        }
        if (!named && !text_equals(*name, "none"))
            return error_new(ERROR_USAGE, "--runtimes takes auto, none%s, not '%s'",
                             buffer_text(&known), *name);
        *runtimes |= named;
    }
    return NULL;
}

bool target_read(uint32_t pid, uint64_t address, void *bytes, size_t size)
{
    const struct iovec ours = {bytes, size}, theirs = {(void *)(uintptr_t)address, size};
    return address <= UINTPTR_MAX &&
           process_vm_readv((pid_t)pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

void script_read(__u32 pid, void *bytes, __u32 size, __u64 address)
{
    if (!target_read(pid, address, bytes, size))
        memset(bytes, 0, size);
}
