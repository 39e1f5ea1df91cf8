/* File descriptors: whole reads and writes, and opening what an untrusted path names. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "lib/base/buffer.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

/* Closes a descriptor when it leaves scope, unless it is negative. */
void file_close(int *fd);
#define AUTO_CLOSE __attribute__((cleanup(file_close)))

/* Hands a descriptor over to a new owner. */
int file_take(int *fd);

/* Supplied by the program, as out_of_memory is. */
_Noreturn void out_of_descriptors(void);

/*
 * A search takes a file that it cannot open to be absent. So before one, and after keeping a file
 * open, this makes sure of enough descriptors for any search. It raises the soft limit if it must.
 */
void file_require_spare_descriptors(void);

/* Opens a regular file to read. A FIFO, device or directory is an error, and is never opened. */
MUST_CHECK struct error *file_open_regular(const char *path, int *fd, struct stat *status);

/* A file with no name, open to read and write, under $TMPDIR or else the system's directories. */
MUST_CHECK struct error *file_open_scratch(int *fd);

/* These two give fewer bytes than asked only at the end of the file. They return errno or 0. */
MUST_CHECK int file_read(int fd, void *bytes, size_t size, size_t *got);
MUST_CHECK int file_read_at(int fd, uint64_t offset, void *bytes, size_t size, size_t *got);

/* Returns errno or 0. */
MUST_CHECK int file_write(int fd, const void *bytes, size_t size);

/* Appends a regular file, such as one under /proc. More than `limit` bytes is an error. */
MUST_CHECK struct error *file_read_all(const char *path, size_t limit, byte_buffer *contents);

/* In nanoseconds since 1970: when its contents last changed, and when anything about it did. */
uint64_t file_modified(const struct stat *status);
uint64_t file_changed(const struct stat *status);
/* When it was made, or 0 if the system does not say. */
uint64_t file_created(const char *path);

/* A file's time is only as fine as the kernel's tick, so it may be early by this much. */
#define FILE_TIME_SLACK (20 * NANOS_PER_MILLI)

/* Whether both paths exist and lead to one file. */
bool file_is_same(const char *path, const char *other_path);
