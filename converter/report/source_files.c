#include "converter/report/source_files.h"

#include <limits.h>

#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/line_stream.h"

#define TAB_WIDTH 4

/* Links and ".." are resolved first, so neither leads out of the folders. */
static char *if_allowed(const char *path, const text_list *roots)
{
    AUTO_FREE char *real = realpath(path, NULL);
    struct stat status;
    if (!real || stat(real, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size > LIMIT_TEXT_BYTES)
        return NULL;
    vec_each (root, roots)
        if (path_is_within(real, *root))
            return TAKE(real);
    return NULL;
}

char *source_file_find(const char *recorded_path, const text_list *folders)
{
    SCOPED(text_list_deinit) text_list roots = {0};
    for (size_t i = 0; i <= folders->count; i++) {
        char *real = realpath(i < folders->count ? folders->items[i] : ".", NULL);
        if (real)
            vec_push(&roots, real);
    }
    if (strlen(recorded_path) >= PATH_MAX)
        return NULL;
    char *found = if_allowed(recorded_path, &roots);
    for (const char *rest = recorded_path; !found && *rest; rest += strcspn(rest, "/")) {
        rest += strspn(rest, "/");
        for (size_t i = 0; !found && i < roots.count; i++) {
            AUTO_FREE char *path = path_join(roots.items[i], rest);
            found = if_allowed(path, &roots);
        }
    }
    return found;
}

static char *shown_line(const char *line)
{
    AUTO_VEC byte_buffer spaced = {0};
    for (; *line; line++) {
        if (*line == '\t')
            buffer_printf(&spaced, "%*s", (int)(TAB_WIDTH - spaced.count % TAB_WIDTH), "");
        else
            buffer_append(&spaced, line, 1);
    }
    return text_printable(buffer_text(&spaced));
}

void source_file_read(const char *path, text_list *lines)
{
    AUTO(source_destroy) struct source *source = NULL;
    AUTO(error_destroy) struct error *error = source_open(path, &source);
    SCOPED(line_stream_deinit) struct line_stream stream = {source};
    char *line;
    while (!error && source_is_plain_file(source) && !(error = line_stream_next(&stream, &line)) &&
           line)
        vec_push(lines, shown_line(line));
}
