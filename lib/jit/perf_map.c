#include "lib/base/lines.h"
#include "lib/base/text.h"
#include "lib/jit/formats.h"

struct jit_function perf_map_parse(byte_buffer *text, jit_visitor *visit, void *context)
{
    struct lines lines = lines_over(text);
    const char *unended = lines_unended_part(&lines);
    for (char *line; (line = lines_next(&lines));) {
        struct jit_function function = {0};
        const char *start = lines_cut_word(&line);
        const char *size = lines_cut_word(&line);
        if (!text_parse_hex(start, &function.start) || !text_parse_hex(size, &function.size) ||
            !function.size || function.size > UINT64_MAX - function.start)
            continue;
        if (start >= unended)
            return function;
        function.name = line;
        if (*line)
            visit(context, &function);
    }
    return (struct jit_function){0};
}
