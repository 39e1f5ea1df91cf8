#include "lib/space/container.h"

#include "tests/support/support.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define TASK "fedcba9876543210fedcba9876543210"

Test(container, each_runtimes_cgroup_gives_the_id)
{
    static const char *const paths[] = {
        "/docker/" ID,
        "/system.slice/docker-" ID ".scope/init.scope",
        "/kubepods/burstable/pod1b2c-3d4e/" ID,
        "/kubepods.slice/kubepods-pod1b2c.slice/cri-containerd-" ID ".scope",
        "/system.slice/containerd.service/kubepods-pod1b2c.slice:cri-containerd:" ID,
        "/kubepods.slice/crio-" ID ".scope",
        "/machine.slice/libpod-" ID ".scope/container",
        "/ecs/" TASK "/" ID,
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_FREE char *id = container_of_cgroup(paths[i]);
        cr_assert_str_eq(id, ID, "%s", paths[i]);
    }
    AUTO_FREE char *fargate = container_of_cgroup("/ecs/" TASK "/" TASK "-265927825");
    cr_assert_str_eq(fargate, TASK "-265927825");
}

Test(container, other_cgroups_give_none)
{
    cr_assert_null(container_of_cgroup("/"));
    cr_assert_null(container_of_cgroup("/system.slice/docker.service"));
    cr_assert_null(container_of_cgroup("/machine.slice/libpod-conmon-" ID ".scope"));
}
