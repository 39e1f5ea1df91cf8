/* .NET. From version 8, a running process takes a request through its diagnostics socket. */
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/directory.h"
#include "lib/base/file.h"
#include "record/runtimes/code_lists.h"
#include "record/runtimes/runtime.h"

#define TIMEOUT_SECONDS 10
#define PROCESS_COMMANDS 4
#define ENABLE_PERF_MAP 5
#define DISABLE_PERF_MAP 6
#define PERF_MAP_ONLY 3
#define REPLY_OK 0

/* .NET runs only on little-endian machines, as its protocol is. */
struct diagnostics_message {
    char magic[14];
    uint16_t size;
    uint8_t command_set, command;
    uint16_t reserved;
    uint32_t argument; /* In a reply, the result. */
};

/* Its name also has the process's start time, and a killed process leaves its own behind. */
static int connect_to(int tmp_directory, uint32_t own_pid)
{
    AUTO_FREE char *folder = xasprintf("/proc/self/fd/%d", tmp_directory);
    AUTO_FREE char *prefix = xasprintf("dotnet-diagnostic-%u-", own_pid);
    SCOPED(text_list_deinit) text_list names = directory_names(folder);
    vec_each (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        struct sockaddr_un address = {AF_UNIX};
        struct stat status;
        if (!text_starts_with(*name, prefix) || strlen(path) >= sizeof address.sun_path ||
            lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
            continue;
        memcpy(address.sun_path, path, strlen(path));
        const struct timeval timeout = {TIMEOUT_SECONDS};
        AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
            setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
            connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
            return file_take(&fd);
    }
    return -1;
}

static bool request(int tmp_directory, uint32_t own_pid, bool is_on)
{
    AUTO_CLOSE int fd = connect_to(tmp_directory, own_pid);
    struct diagnostics_message message = {
        "DOTNET_IPC_V1",
        (uint16_t)(sizeof message - (is_on ? 0 : sizeof message.argument)),
        PROCESS_COMMANDS,
        is_on ? ENABLE_PERF_MAP : DISABLE_PERF_MAP,
        0,
        PERF_MAP_ONLY};
    return fd >= 0 && send(fd, &message, message.size, MSG_NOSIGNAL) == message.size &&
           recv(fd, &message, sizeof message, MSG_WAITALL) == sizeof message &&
           message.command == REPLY_OK && !message.argument;
}

static const struct code_lister lister = {
    .title = ".NET",
    .program = "dotnet",
    .sibling = ".runtimeconfig.json",
    .variable = "DOTNET_PerfMapEnabled",
    .value = "3",
    .own_request = "DOTNET_PerfMapEnabled",
    .in_tmp = {"perf-%u.map", "perfinfo-%u.map"},
    .request = request,
};

const struct runtime runtime_dotnet = {"dotnet", .lister = &lister};
