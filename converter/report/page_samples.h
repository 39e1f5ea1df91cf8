/* The samples of a page's profiles, in terms of what its reader can choose. */
#pragma once

#include "converter/report/page.h"
#include "converter/report/paths.h"
#include "lib/profile/moments.h"

enum page_side {
    SIDE_NEW, /* Or the only profile. */
    SIDE_BASE,
};
#define PAGE_SIDE_COUNT (SIDE_BASE + 1)

/* A sample type that every side has, with no negative value. */
struct page_type {
    struct measure measures[PAGE_SIDE_COUNT];
};

/* The labels comm, pid, thread, tid and state, as text. */
#define PAGE_LABEL_COUNT 5
struct page_task {
    string_id labels[PAGE_LABEL_COUNT];
};

struct page_sample {
    uint32_t stack; /* Positions in the lists below. */
    uint32_t task;
    uint32_t interval; /* Of the time axis; its count stands for none. */
    enum page_side side;
    const int64_t *values; /* The profile's. */
};

/* A zeroed one is empty. It borrows the profiles. */
struct page_samples {
    VEC(struct page_type) types;
    size_t chosen_type; /* The views'. */
    struct time_axis time;
    struct string_pool label_texts;
    VEC(struct page_task) tasks;
    struct table task_index;
    struct path_set stacks;          /* Frames from the root; sorted. */
    VEC(struct page_sample) samples; /* In the order of page_sample_compare. */
};

void page_samples_collect(struct page_samples *all, const struct html_page *page);
void page_samples_deinit(struct page_samples *all);

/* By stack first. Zero for samples that nothing on the page tells apart. */
int page_sample_compare(const void *first, const void *second);
