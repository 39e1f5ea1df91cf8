#include "lib/net/library.h"

#include <string.h>

#ifdef STATIC_PROGRAM

struct error *library_load(const struct shared_library *library, void *table)
{
    (void)library, (void)table;
    return error_hint(error_new(ERROR_SYSTEM, "this static build of perfport has no network code"),
                      "copy the files to a machine with the ordinary build");
}

#else

#include <dlfcn.h>

#include "lib/base/limits.h"

/* More than libcurl maps, with all that it loads. */
#define LIBRARY_BYTES (48 * MIB)

struct error *library_load(const struct shared_library *library, void *table)
{
    void *handle = NULL;
    const char *const *name = library->file_names;
    while (*name && !(handle = dlopen(*name, RTLD_NOW | RTLD_LOCAL)))
        name++;
    if (!handle)
        memory_require_room(LIBRARY_BYTES);
    if (!handle)
        return error_hint(error_new(ERROR_SYSTEM, "cannot load %s", library->file_names[0]),
                          "install it; Debian's package is %s", library->package);
    for (size_t i = 0; i < library->function_count; i++) {
        void *address = dlsym(handle, library->functions[i].name);
        if (!address)
            return error_hint(
                error_new(ERROR_SYSTEM, "%s lacks %s", *name, library->functions[i].name),
                "install a newer %s", library->package);
        memcpy((char *)table + library->functions[i].offset, &address, sizeof address);
    }
    return NULL;
}

#endif
