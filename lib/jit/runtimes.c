#include "lib/jit/runtimes.h"

#include <string.h>

#include "lib/base/text.h"

static const struct {
    const char *files[3]; /* Each may be followed by a version or an extension. */
    struct jit_runtime runtime;
} runtimes[] = {
    {{"java", "libjvm"},
     {"the JVM",
      "if no Java frames show, use 'perfport record' with its defaults, or run 'jcmd PID "
      "Compiler.perfmap' while it is recorded, or start it with "
      "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
      "if no Java frames show, use 'perfport record' with its defaults, or start it with "
      "-XX:+PreserveFramePointer"}},
    {{"node", "nodejs", "libnode"}, {"Node.js", "start it with --perf-basic-prof"}},
    {{"deno"}, {"Deno", "start it with --v8-flags=--perf-basic-prof"}},
    {{"dotnet", "libcoreclr"},
     {".NET", "start it with DOTNET_PerfMapEnabled=1, or use 'perfport record --runtimes dotnet'"}},
    {{"mono", "mono-sgen", "libmonosgen"}, {"Mono", "start it with --jitmap"}},
    {{"beam.smp"}, {"Erlang", "start it with +JPperf true", "start it with +JPperf true"}},
    {{"luajit", "libluajit"}, {"LuaJIT", "build it with -DLUAJIT_USE_PERFTOOLS"}},
    {{"ruby", "libruby"}, {"Ruby", "start it with --yjit-perf", "start it with --yjit-perf"}},
    {{"php", "php-fpm", "libphp"}, {"PHP", "start it with -d opcache.jit_debug=0x10"}},
    {{"julia", "libjulia"}, {"Julia", "start it with ENABLE_JITPROFILING=1"}},
    {{"wasmtime"}, {"Wasmtime", "start it with --profile=perfmap"}},
    {{"postgres"}, {"PostgreSQL", "start it with jit_profiling_support=on"}},
};

static bool is_file_of(const char *name, const char *file)
{
    if (!file || !text_starts_with(name, file))
        return false;
    const char *rest = name + strlen(file);
    rest += strspn(rest, "-.0123456789");
    return !*rest || (rest[-1] == '.' && text_starts_with(rest, "so"));
}

const struct jit_runtime *jit_runtime_of(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        for (size_t j = 0; j < COUNT_OF(runtimes[i].files); j++)
            if (is_file_of(path_base_name(path), runtimes[i].files[j]))
                return &runtimes[i].runtime;
    return NULL;
}
