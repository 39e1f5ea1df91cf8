#include "record/host/access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "record/host/proc.h"

#define KERNEL_MINOR_BITS 20
/* The recorder needs little time, but needs it before its rings fill. */
#define RECORDER_NICENESS (-10)

static void inspect_capabilities(struct host_access *access)
{
    struct stat status;
    access->in_user_namespace =
        stat("/proc/self/ns/user", &status) == 0 && status.st_ino != FIRST_USER_NAMESPACE;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (access->in_user_namespace || syscall(SYS_capget, &header, sets) != 0)
        return;
    const uint64_t held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    access->has_sys_admin = held >> CAP_SYS_ADMIN & 1;
    access->has_perfmon = access->has_sys_admin || held >> CAP_PERFMON & 1;
    access->has_bpf = access->has_sys_admin || held >> CAP_BPF & 1;
    access->has_ptrace = held >> CAP_SYS_PTRACE & 1;
}

static void inspect_pid_namespace(struct host_access *access)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != FIRST_PID_NAMESPACE) {
        access->pid_namespace_device =
            (uint64_t)major(status.st_dev) << KERNEL_MINOR_BITS | minor(status.st_dev);
        access->pid_namespace_inode = status.st_ino;
    }
    access->knows_pid_namespace = stat("/proc/self", &status) == 0;
    access->has_own_proc = proc_read_number("/proc/self/stat", 0) == getpid();
}

static enum lockdown inspect_lockdown(void)
{
    AUTO_FREE char *modes = proc_read("/sys/kernel/security/lockdown");
    if (modes && strstr(modes, "[confidentiality]"))
        return LOCKDOWN_CONFIDENTIALITY;
    return modes && strstr(modes, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

/*
 * Arguments that are all ones make the kernel answer EINVAL or E2BIG before it asks who calls.
 * Any other outcome is therefore the filter's.
 */
static enum call_fate fate_under_filter(long number)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(number, -1L, -1L, -1L, -1L, -1L);
        _exit(errno == EINVAL || errno == E2BIG ? CALL_ARRIVES : CALL_FILTERED);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return CALL_ARRIVES;
    return WIFEXITED(status) && WEXITSTATUS(status) == CALL_ARRIVES ? CALL_ARRIVES : CALL_FILTERED;
}

struct host_access access_inspect(void)
{
    struct rlimit lockable = {0};
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    struct host_access access = {
        .paranoia =
            (int32_t)proc_read_number("/proc/sys/kernel/perf_event_paranoid", SETTING_UNKNOWN),
        .highest_rate = (int32_t)proc_read_number("/proc/sys/kernel/perf_event_max_sample_rate",
                                                  SETTING_UNKNOWN),
        .lockable_bytes = lockable.rlim_max,
        .lockdown = inspect_lockdown(),
    };
    inspect_capabilities(&access);
    inspect_pid_namespace(&access);
    if (prctl(PR_GET_SECCOMP) > 0) {
        access.perf_call = fate_under_filter(SYS_perf_event_open);
        access.bpf_call = fate_under_filter(SYS_bpf);
    }
    return access;
}

static void raise_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

void access_raise_limits(void)
{
    raise_limit(RLIMIT_NOFILE);
    raise_limit(RLIMIT_MEMLOCK);
    if (getpriority(PRIO_PROCESS, 0) > RECORDER_NICENESS)
        setpriority(PRIO_PROCESS, 0, RECORDER_NICENESS);
}

bool access_has_descriptors(size_t count)
{
    AUTO_CLOSE int fd = count ? open("/", O_PATH | O_CLOEXEC) : -1;
    return !count || (fd >= 0 && access_has_descriptors(count - 1));
}
