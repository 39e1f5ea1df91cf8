/* Finding the very file that a process mapped, from outside its namespaces or within. */
#pragma once

#include <sys/stat.h>

#include "lib/elf/file.h"
#include "lib/perfdata/change.h"
#include "record/host/platform.h"

struct mapped_file {
    int fd;
    struct stat status;
    struct elf_file *elf; /* NULL until it is read, and if it is no ELF file. */
    bool is_copy;         /* `elf` does not depend on what is on the disk. */
};

/*
 * Tries the process's own link to the mapping, its executable, and the path: below the process's
 * root, below that of `relative` unless 0, and below ours. Takes only a file that has the mapping's
 * build ID, or else its inode.
 */
bool mapped_file_open(const struct task_change *change, uint32_t relative,
                      struct mapped_file *file);

/* Another hold on a file that has been read. */
struct mapped_file mapped_file_share(const struct mapped_file *file);

/* A descriptor for a file that its process goes on writing, such as a jitdump; or -1. */
int mapped_file_open_growing(const struct task_change *change);

/* A copy of an ELF image that only the process's memory holds, such as its vDSO; or NULL. */
struct elf_file *mapped_memory_read(const struct task_change *change);

/* Sets `elf`, unless that is done. */
void mapped_file_read(struct mapped_file *file, const char *name);

/* Whether the file has been written to since it was opened, so that `elf` is something else now. */
bool mapped_file_is_overwritten(const struct mapped_file *file);

/*
 * For a file that has just been read: for how long it has surely held those contents, in
 * nanoseconds. An inode's number does not tell, since a file can be overwritten or made anew.
 */
uint64_t mapped_file_settled_age(const struct mapped_file *file);

void mapped_file_deinit(struct mapped_file *file);

/* From now on, a mapped file that is cut short reads as zeros, instead of ending the process. */
void mapped_files_survive_truncation(void);

/* The path without the " (deleted)" that the kernel may have added. The caller frees it. */
char *path_before_deletion(const char *path);
