#include "record/host/refusal.h"

#include <errno.h>

#include "lib/base/text.h"

/* The highest kernel.perf_event_paranoid at which a process with no capability may do each. */
enum {
    PARANOIA_FOR_WHOLE_CPU = 0,
    PARANOIA_FOR_KERNEL = 1,
    PARANOIA_FOR_PROCESS = 2,
};

static bool is_denial(int code)
{
    return code == EPERM || code == EACCES;
}

static struct error *filtered(const char *call, const char *capability)
{
    return error_hint(error_new(ERROR_SYSTEM, "a seccomp filter blocks the %s system call", call),
                      "allow it in the container's or service's profile; Docker's does so with "
                      "--cap-add SYS_ADMIN (from version 23, also with %s), and Podman's with both",
                      capability);
}

static struct error *too_paranoid(const struct host_access *access, const char *what, int needed)
{
    /* Debian's and Ubuntu's levels above 2 may yield only to the older, wider capability. */
    const bool is_closed = access->paranoia > PARANOIA_FOR_PROCESS;
    const char *capability = is_closed ? "CAP_SYS_ADMIN" : "CAP_PERFMON";
    const char *aside = !is_closed            ? ""
                        : access->has_perfmon ? " (CAP_PERFMON is not enough here)"
                                              : " (on some kernels, CAP_PERFMON)";
    struct error *error =
        error_new(ERROR_SYSTEM,
                  "%s needs %s%s, which this process lacks%s, as kernel.perf_event_paranoid is %d",
                  what, capability, aside,
                  access->in_user_namespace ? " outside its user namespace" : "", access->paranoia);
    if (access->in_user_namespace)
        return error_hint(
            error, "record from the host, or there: sysctl kernel.perf_event_paranoid=%d", needed);
    return error_hint(error,
                      "run as root (in Docker, add --cap-add %s), or: sudo sysctl "
                      "kernel.perf_event_paranoid=%d",
                      capability + strlen("CAP_"), needed);
}

struct error *refusal_of_lockdown(const char *what)
{
    return error_hint(error_new(ERROR_SYSTEM, "kernel lockdown forbids %s", what),
                      "boot with lockdown=integrity or none; Secure Boot may be what turns it on");
}

static struct error *denial_of_event(const struct host_access *access, enum event_reach reach,
                                     int code)
{
    const bool is_wide = reach == REACH_WHOLE_CPU;
    const int needed = is_wide ? PARANOIA_FOR_WHOLE_CPU : PARANOIA_FOR_PROCESS;
    const bool is_exempt =
        access->paranoia > PARANOIA_FOR_PROCESS ? access->has_sys_admin : access->has_perfmon;
    /* A process of our own was allowed before another's was tried. */
    if (reach == REACH_OTHER_PROCESS && !access->has_ptrace && !access->has_perfmon)
        return error_hint(error_new(ERROR_SYSTEM,
                                    "it is another user's or is privileged, and this process "
                                    "lacks CAP_PERFMON and CAP_SYS_PTRACE"),
                          "run as that user, or as root");
    if (access->paranoia > needed && !is_exempt)
        return too_paranoid(access, is_wide ? "sampling whole CPUs" : "sampling", needed);
    if (access->lockdown == LOCKDOWN_CONFIDENTIALITY)
        return refusal_of_lockdown("perf events");
    if (!access->has_perfmon)
        return error_hint(error_new(ERROR_SYSTEM,
                                    "this process lacks CAP_PERFMON%s, and the system's security "
                                    "policy refuses perf events without it",
                                    access->in_user_namespace ? " outside its user namespace" : ""),
                          access->in_user_namespace
                              ? "record from the host, as root"
                              : "run as root (in Docker, add --cap-add PERFMON)");
    return error_hint(error_system(code, "a security module refuses perf events"),
                      "look for an SELinux or AppArmor denial in the audit log");
}

struct error *refusal_of_descriptors(void)
{
    return error_hint(error_new(ERROR_SYSTEM, "too many open files: the recorder needs several for "
                                              "each CPU, and one for each binary"),
                      "raise the limit (ulimit -n)");
}

struct error *refusal_of_event(const struct host_access *access, enum event_reach reach, int code)
{
    if (access->perf_call == CALL_FILTERED)
        return filtered("perf_event_open", "PERFMON");
    if (is_denial(code))
        return denial_of_event(access, reach, code);
    if (code == ENOSYS || code == ENODEV || code == ENOENT)
        return error_hint(error_new(ERROR_SYSTEM, "this kernel has no perf events"),
                          "use one built with CONFIG_PERF_EVENTS; sandboxes such as gVisor, and "
                          "QEMU's user mode, have none");
    if (code == EMFILE || code == ENFILE)
        return refusal_of_descriptors();
    struct error *error = error_system(code, "cannot open a perf event");
    if (code == EINVAL || code == E2BIG || code == EOPNOTSUPP)
        error_hint(error, "try --unwind fp; the kernel must be Linux 4.1 or later");
    return error;
}

static struct error *lacks_bpf_capabilities(const struct host_access *access)
{
    const char *missing = access->has_bpf       ? "CAP_PERFMON"
                          : access->has_perfmon ? "CAP_BPF"
                                                : "CAP_BPF and CAP_PERFMON";
    if (access->in_user_namespace)
        return error_hint(
            error_new(ERROR_SYSTEM, "BPF needs %s outside this user namespace", missing),
            "record from the host, or use --backend perf");
    return error_hint(error_new(ERROR_SYSTEM, "BPF needs %s, which this process lacks", missing),
                      "run as root (in Docker, add --cap-add BPF --cap-add PERFMON, or before "
                      "version 23, SYS_ADMIN), or use --backend perf");
}

struct error *refusal_of_filtered_bpf(void)
{
    return filtered("bpf", "BPF");
}

struct error *refusal_of_bpf(const struct host_access *access, int code)
{
    const bool is_capable = access->has_bpf && access->has_perfmon;
    if (code == EMFILE || code == ENFILE)
        return refusal_of_descriptors();
    /* Without the capabilities, an old kernel answers the test for a filter as a filter would. */
    if (!is_capable && code != ENOSYS)
        return lacks_bpf_capabilities(access);
    if (access->bpf_call == CALL_FILTERED)
        return refusal_of_filtered_bpf();
    if (code == ENOSYS)
        return error_hint(error_new(ERROR_SYSTEM, "this kernel has no BPF"),
                          "use one built with CONFIG_BPF_SYSCALL, or --backend perf");
    if (!is_denial(code))
        return error_hint(error_system(code, "this kernel cannot run the BPF program"),
                          "it takes Linux 5.8 or later with CONFIG_BPF_EVENTS; use --backend perf");
    if (access->lockdown != LOCKDOWN_NONE)
        return refusal_of_lockdown("BPF");
    /* Before Linux 5.11, maps count as locked memory, and going over gives EPERM. */
    if (code == EPERM && access->lockable_bytes != UINT64_MAX)
        return error_hint(error_new(ERROR_SYSTEM,
                                    "BPF was refused, by a security module or for the limit of %s "
                                    "on locked memory",
                                    text_size(access->lockable_bytes).text),
                          "look in the audit log, raise the limit (ulimit -l), or use --backend "
                          "perf");
    return error_hint(error_system(code, "a security module refuses BPF"),
                      "look for an SELinux or AppArmor denial in the audit log");
}

struct error *refusal_of_ring(const struct host_access *access, int code)
{
    if (code != EPERM)
        return error_hint(error_system(code, "cannot make the buffers for samples"),
                          "try a smaller --buffer-size");
    return error_hint(
        error_new(ERROR_SYSTEM,
                  "the buffers for samples do not fit in kernel.perf_event_mlock_kb "
                  "and the limit of %s on locked memory",
                  text_size(access->lockable_bytes).text),
        "raise it (ulimit -l; docker run --ulimit memlock=-1), or grant CAP_IPC_LOCK");
}

struct error *refusal_of_kernel_samples(const struct host_access *access)
{
    if (access->paranoia > PARANOIA_FOR_KERNEL && !access->has_perfmon)
        return too_paranoid(access, "sampling the kernel", PARANOIA_FOR_KERNEL);
    if (access->lockdown != LOCKDOWN_NONE)
        return refusal_of_lockdown("sampling the kernel");
    return error_hint(error_new(ERROR_SYSTEM, "a security module forbids sampling the kernel"),
                      "look for an SELinux or AppArmor denial in the audit log");
}

struct error *refusal_of_rate(const struct host_access *access, uint32_t frequency)
{
    if (access->highest_rate == SETTING_UNKNOWN || frequency <= (uint32_t)access->highest_rate)
        return NULL;
    return error_hint(error_new(ERROR_SYSTEM,
                                "%u Hz is above the kernel's limit: "
                                "kernel.perf_event_max_sample_rate is %d",
                                frequency, access->highest_rate),
                      "use -F %d or less, or raise that setting with sysctl", access->highest_rate);
}

struct error *refusal_of_proc(const struct host_access *access)
{
    if (access->has_own_proc)
        return NULL;
    return error_hint(error_new(ERROR_SYSTEM, "/proc is missing, or is another PID namespace's"),
                      "mount this namespace's: mount -t proc proc /proc");
}

struct error *refusal_of_cgroup(int code)
{
    if (code == EINVAL)
        return error_hint(error_new(ERROR_SYSTEM, "this kernel's perf events do not know cgroups"),
                          "use one built with CONFIG_CGROUP_PERF, or record with -a or -p");
    /* v2 hands the controller down only once some other has been enabled, as systemd always does.
     */
    return error_hint(
        error_new(ERROR_SYSTEM, "it lacks the perf_event controller"),
        "give the directory in v1's perf_event hierarchy if that is mounted, and else "
        "in v2, after: echo +pids > /sys/fs/cgroup/cgroup.subtree_control");
}

struct error *refusal_of_unwinding(const char *machine)
{
    return error_hint(error_new(ERROR_SYSTEM, "stacks cannot be unwound on %s", machine),
                      "build with frame pointers, and use --unwind fp");
}

struct error *refusal_of_missing_pid(const struct host_access *access, uint32_t pid)
{
    struct error *error =
        error_new(ERROR_SYSTEM, "there is no process %u in this PID namespace", pid);
    if (access->pid_namespace_inode)
        return error_hint(error, "inside a container, give the PID that ps shows there, or share "
                                 "the host's (docker run --pid host)");
    return error_hint(error, "it may have ended; for a process in a container, give its PID on the "
                             "host (docker top CONTAINER)");
}
