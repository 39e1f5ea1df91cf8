/* The BPF backend: the loaded program, and the samples that it takes. */
#pragma once

#include "bpf/scripts.h"
#include "lib/base/observer.h"
#include "record/events/sample.h"
#include "record/events/sampled_event.h"
#include "record/host/access.h"
#include "record/host/platform.h"
#include "record/stacks/stack_ends.h"

struct bpf_sampler_options {
    const struct host_platform *platform; /* Must outlive the sampler. */
    const struct host_access *access;
    size_t stack_bytes; /* 0 walks frame pointers. */
    size_t ring_bytes;  /* A power of two. */
    const struct observer *observer;
    bool walks_scripts, joins_go_stacks;
    const sampled_event_list *events; /* Must outlive the sampler. */
};

struct bpf_sampler;

/* A failure names its cause. The verifier's log goes to the observer, as a detail. */
MUST_CHECK struct error *bpf_sampler_create(const struct bpf_sampler_options *options,
                                            struct bpf_sampler **sampler);
void bpf_sampler_destroy(struct bpf_sampler *sampler);
DEFINE_AUTO(struct bpf_sampler *, bpf_sampler_destroy)

/* To attach to the perf events of the event with this number. */
int bpf_sampler_program(const struct bpf_sampler *sampler, size_t event);

/* To poll. */
int bpf_sampler_ring(const struct bpf_sampler *sampler);

/* Whether samples that land in the kernel are left to the perf event, for want of BTF. */
bool bpf_sampler_leaves_kernel_samples(const struct bpf_sampler *sampler);

/* The oldest sample, if there is one. It stays until bpf_sampler_advance. */
bool bpf_sampler_peek(struct bpf_sampler *sampler, struct live_sample *sample);
void bpf_sampler_advance(struct bpf_sampler *sampler);

/* How many of an event's samples have found the ring full. */
uint64_t bpf_sampler_losses(const struct bpf_sampler *sampler, uint32_t event);

/* Fits the thread's later copies to what unwinding this one showed. */
void bpf_sampler_learn(struct bpf_sampler *sampler, struct stack_reading reading);

/* Has the program walk this process's interpreter or, for NULL, no longer. False if it cannot. */
bool bpf_sampler_set_script_process(struct bpf_sampler *sampler, uint32_t pid,
                                    const struct script_process *process);
void bpf_sampler_set_script_thread(struct bpf_sampler *sampler, uint32_t tid,
                                   struct script_thread thread);
