/*
 * The Java frames of a HotSpot JVM. They are all in the copy of the stack, so no BPF is needed.
 *
 * hotspot_frames.h steps through them for the unwinder, hotspot_code.h reads the code and methods
 * that they refer to, and hotspot_layout.h finds out where the JVM keeps those.
 */
#pragma once

#include "record/record.h"
#include "record/runtimes/script_names.h"
#include "record/runtimes/script_places.h"

struct hotspot;

/* `tables` is what runtime_java recognized in the file at `path`, placed in the process. */
struct hotspot *hotspot_create(const struct interpreter *tables, uint32_t pid, const char *path);
void hotspot_destroy(struct hotspot *jvm);

/* Has one unwinding of `sample`, which was taken at `time`, go through the JVM's code. */
void hotspot_assist(struct hotspot *jvm, uint64_t time, struct unwind_sample *sample);

/* Fills `placed` with all the Java frames of that unwinding or none, and accounts for it. */
void hotspot_frames(struct hotspot *jvm, struct script_names *names, uint64_t note_time,
                    placed_script_list *placed, struct script_account *account);
