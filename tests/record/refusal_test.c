/* The causes that no test machine can be made to give. tests/vm provokes the others. */
#include "record/host/refusal.h"

#include <errno.h>

#include "tests/support/support.h"

static const struct host_access root = {
    .has_sys_admin = true,
    .has_perfmon = true,
    .has_bpf = true,
    .has_ptrace = true,
    .paranoia = 3,
    .highest_rate = SETTING_UNKNOWN,
    .lockable_bytes = UINT64_MAX,
};

Test(refusal, root_is_never_told_to_become_root)
{
    assert_fails_with(refusal_of_event(&root, REACH_WHOLE_CPU, EACCES), "security module");
    assert_fails_with(refusal_of_bpf(&root, EACCES), "security module");
}

Test(refusal, a_kernel_without_the_feature)
{
    assert_fails_with(refusal_of_event(&root, REACH_OWN_PROCESS, ENOSYS), "no perf events");
    assert_fails_with(refusal_of_bpf(&root, ENOSYS), "no BPF");
    assert_fails_with(refusal_of_bpf(&root, EINVAL), "cannot run the BPF program");
}

Test(refusal, a_filter_that_pretends_the_call_is_missing)
{
    struct host_access filtered = root;
    filtered.perf_call = filtered.bpf_call = CALL_FILTERED;
    assert_fails_with(refusal_of_event(&filtered, REACH_OWN_PROCESS, ENOSYS), "seccomp");
    assert_fails_with(refusal_of_bpf(&filtered, ENOSYS), "seccomp");
}

Test(refusal, lockdown_and_locked_memory)
{
    struct host_access limited = root;
    limited.lockable_bytes = 64 * 1024;
    assert_fails_with(refusal_of_bpf(&limited, EPERM), "64.0 KiB on locked memory");
    limited.lockdown = LOCKDOWN_CONFIDENTIALITY;
    assert_fails_with(refusal_of_bpf(&limited, EPERM), "lockdown");
    assert_fails_with(refusal_of_event(&limited, REACH_OWN_PROCESS, EPERM), "lockdown");
}

Test(refusal, root_of_a_user_namespace)
{
    const struct host_access inside = {.in_user_namespace = true, .paranoia = 2};
    assert_fails_with(refusal_of_event(&inside, REACH_WHOLE_CPU, EACCES), "user namespace");
    assert_fails_with(refusal_of_bpf(&inside, EPERM), "user namespace");
}

Test(refusal, only_the_missing_capability_is_named)
{
    assert_fails_with(refusal_of_bpf(&(struct host_access){.has_bpf = true}, EPERM),
                      "needs CAP_PERFMON,");
    assert_fails_with(refusal_of_bpf(&(struct host_access){.has_perfmon = true}, EPERM),
                      "needs CAP_BPF,");
}

Test(refusal, an_unknown_limit_allows_any_rate)
{
    assert_ok(refusal_of_rate(&root, 1000000));
}
