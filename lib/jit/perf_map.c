#include "lib/base/lines.h"
#include "lib/base/text.h"
#include "lib/jit/formats.h"

void perf_map_parse(byte_buffer *text, jit_visitor *visit, void *context)
{
    struct lines lines = lines_over(text);
    for (char *line; (line = lines_next(&lines));) {
        struct jit_function function = {0};
        const char *start = lines_cut_word(&line);
        const char *size = lines_cut_word(&line);
        function.name = line;
        if (*line && text_parse_hex(start, &function.start) &&
            text_parse_hex(size, &function.size) && function.size &&
            function.size <= UINT64_MAX - function.start)
            visit(context, &function);
    }
}
