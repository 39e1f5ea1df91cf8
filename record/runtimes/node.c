/* Node.js. Without the second flag, every interpreted function has the interpreter's one address.
 */
#include "record/runtimes/code_lists.h"
#include "record/runtimes/runtime.h"

static const struct code_lister lister = {
    .title = "Node.js",
    .program = "node",
    .variable = "NODE_OPTIONS",
    .value = "--perf-basic-prof --interpreted-frames-native-stack",
    .own_request = "--perf-",
    .in_tmp = {"perf-%u.map"},
    .in_working_directory = "isolate-0x*-%u-v8.log",
};

const struct runtime runtime_node = {"node", .lister = &lister};
