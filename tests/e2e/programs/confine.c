/*
 * Usage: confine [RESTRICTION...] -- COMMAND...
 * Runs a command as containers and services do.
 *
 *   nobody               as that user
 *   keep-perfmon         but with CAP_PERFMON; likewise keep-bpf
 *   no-capabilities      as root, but with none
 *   deny-perf, deny-bpf  under a seccomp filter that answers EPERM
 *   kill-bpf             under one that kills
 */
#define _GNU_SOURCE
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534

static void check(int failed, const char *what)
{
    if (failed) {
        perror(what);
        exit(125);
    }
}

static void filter(unsigned call, unsigned action)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof code / sizeof *code, code};
    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
              prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program),
          "seccomp");
}

static void become_nobody(void)
{
    check(prctl(PR_SET_KEEPCAPS, 1) || setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY),
          "setuid");
}

static void drop_capabilities(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        check(prctl(PR_CAPBSET_DROP, capability), "prctl");
}

static void keep(unsigned capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    check(syscall(SYS_capget, &header, sets), "capget");
    sets[CAP_TO_INDEX(capability)].inheritable |= CAP_TO_MASK(capability);
    check(syscall(SYS_capset, &header, sets) ||
              prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0),
          "capset");
}

int main(int argc, char **argv)
{
    int i = 1;
    for (; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (strcmp(argv[i], "nobody") == 0)
            become_nobody();
        else if (strcmp(argv[i], "no-capabilities") == 0)
            drop_capabilities();
        else if (strcmp(argv[i], "keep-perfmon") == 0)
            keep(CAP_PERFMON);
        else if (strcmp(argv[i], "keep-bpf") == 0)
            keep(CAP_BPF);
        else if (strcmp(argv[i], "deny-perf") == 0)
            filter(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM);
        else if (strcmp(argv[i], "deny-bpf") == 0)
            filter(SYS_bpf, SECCOMP_RET_ERRNO | EPERM);
        else if (strcmp(argv[i], "kill-bpf") == 0)
            filter(SYS_bpf, SECCOMP_RET_KILL_PROCESS);
        else
            return 2;
    }
    check(i + 1 >= argc || execvp(argv[i + 1], argv + i + 1), "exec");
}
