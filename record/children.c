#include "record/children.h"

#include <unistd.h>

struct family_link {
    uint32_t parent, child;
};

static int compare_parents(const void *left, const void *right)
{
    return COMPARE(((const struct family_link *)left)->parent,
                   ((const struct family_link *)right)->parent);
}

void children_list(const id_list *parents, id_list *descendants)
{
    AUTO_VEC id_list pids = {0};
    AUTO_VEC VEC(struct family_link) links = {0};
    proc_list_ids("/proc", &pids);
    vec_each (pid, &pids) {
        struct proc_stat stat;
        if (*pid != (uint32_t)getpid() && !id_list_contains(parents, *pid) &&
            proc_stat_of(*pid, &stat) && !stat.has_ended)
            vec_push(&links, (struct family_link){stat.parent_pid, *pid});
    }
    vec_sort(&links, compare_parents);
    AUTO_VEC id_list found = {0};
    vec_append(&found, parents->items, parents->count);
    for (size_t i = 0; i < found.count; i++) {
        const uint32_t parent = found.items[i];
        for (size_t end = vec_count_up_to(&links, parent, parent);
             end && links.items[end - 1].parent == parent; end--)
            vec_push(&found, links.items[end - 1].child);
    }
    vec_append(descendants, found.items + parents->count, found.count - parents->count);
}

void child_watch_begin(struct child_watch *watch, const id_list *pids)
{
    vec_each (pid, pids) {
        struct proc_stat stat;
        if (proc_stat_of(*pid, &stat))
            vec_push(&watch->children, (struct watched_child){*pid, stat.start_ticks,
                                                              stat.cpu_nanos, stat.cpu_nanos});
    }
}

void child_watch_update(struct child_watch *watch)
{
    vec_each (child, &watch->children) {
        struct proc_stat stat;
        if (proc_stat_of(child->pid, &stat) && stat.start_ticks == child->start_ticks)
            child->last_nanos = MAX_OF(child->last_nanos, stat.cpu_nanos);
    }
}

uint64_t child_watch_nanos(const struct child_watch *watch)
{
    uint64_t total = 0;
    vec_each (child, &watch->children)
        total += child->last_nanos - child->first_nanos;
    return total;
}

void child_watch_deinit(struct child_watch *watch)
{
    vec_free(&watch->children);
}
