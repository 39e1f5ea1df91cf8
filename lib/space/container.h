/* Telling a container from its cgroup. */
#pragma once

/*
 * The container's ID in a cgroup path as Docker, containerd, CRI-O, Podman or ECS makes them,
 * or NULL. The caller frees it.
 */
char *container_of_cgroup(const char *path);
