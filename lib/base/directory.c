#include "lib/base/directory.h"

#include <dirent.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

text_list directory_names(const char *path)
{
    text_list names = {0};
    DIR *directory = opendir(path);
    if (!directory)
        return names;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!text_equals(entry->d_name, ".") && !text_equals(entry->d_name, ".."))
            vec_push(&names, xstrdup(entry->d_name));
    closedir(directory);
    vec_sort(&names, compare_names);
    return names;
}

static size_t length_without_slashes(const char *directory)
{
    size_t length = strlen(directory);
    while (length && directory[length - 1] == '/')
        length--;
    return length;
}

char *path_join(const char *directory, const char *name)
{
    return xasprintf("%.*s/%s", (int)length_without_slashes(directory), directory,
                     name + strspn(name, "/"));
}

bool path_is_within(const char *path, const char *directory)
{
    const size_t length = length_without_slashes(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}
