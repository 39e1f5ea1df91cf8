#include "lib/perfdata/maps_line.h"

#include <inttypes.h>
#include <stdio.h>

#define LINUX_MAP_SHARED 1
#define LINUX_MAP_PRIVATE 2

bool maps_line_parse(const char *line, struct memory_mapping *mapping, const char **path)
{
    *mapping = (struct memory_mapping){0};
    char rights[5];
    int length = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
               &mapping->start, &mapping->end, rights, &mapping->file_offset,
               &mapping->identity.major, &mapping->identity.minor, &mapping->identity.inode,
               &length) != 7)
        return false;
    mapping->protection = (strchr(rights, 'r') ? PROTECTION_READ : 0) |
                          (strchr(rights, 'w') ? PROTECTION_WRITE : 0) |
                          (strchr(rights, 'x') ? PROTECTION_EXECUTE : 0);
    mapping->flags = strchr(rights, 's') ? LINUX_MAP_SHARED : LINUX_MAP_PRIVATE;
    *path = line[length] ? line + length : "//anon";
    return true;
}
