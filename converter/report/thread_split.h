/* The summary of a view with waits: how each thread's time splits. */
#pragma once

#include "converter/report/screen.h"
#include "converter/report/threads.h"
#include "converter/report/view.h"
#include "lib/base/json.h"

struct split_row {
    struct thread_time time;
    size_t idle_count; /* Not 0 if it stands for that many idle threads with one name. */
};

/* Busy threads come first. It is empty unless the view measures waits. */
typedef VEC(struct split_row) thread_split;

thread_split thread_split_of(const struct profile_view *view, bool groups_idle);

/* How many lines the second will write, given at most `limit` rows. */
size_t thread_split_lines(const thread_split *split, size_t limit);
void thread_split_write(const thread_split *split, size_t limit, const struct profile_view *view,
                        const struct screen *screen, struct output *output);

json_t *thread_split_json(const thread_split *split);
