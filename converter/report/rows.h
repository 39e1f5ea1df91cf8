/* A view's weights, summed by function or by something else, heaviest first. */
#pragma once

#include "converter/report/view.h"

enum row_key {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_BINARY,
    BY_PROCESS,
    BY_THREAD,
    BY_ADDRESS,
};
#define ROW_KEY_CHOICES "function|line|file|binary|process|thread|address"

enum top_order {
    TOP_BY_SELF,
    TOP_BY_TOTAL,
};

struct report_row {
    const struct code_index *code;
    code_function_id function; /* In that index. It stands for the line, the file and so on too. */
    struct function_sums sums;
    code_frame_id
        frame; /* In the view's index. For a line or an address, the first that was seen. */
    double first_key, second_key;
};

/* It starts zeroed, and must not move. */
struct row_table {
    VEC(struct report_row) rows;
    struct code_index groups;
};

void row_table_build(struct row_table *table, const struct profile_view *view, enum row_key key,
                     enum top_order order);
void row_table_deinit(struct row_table *table);

static inline const struct code_function *row_function(const struct report_row *row)
{
    return &row->code->functions.items[row->function];
}
