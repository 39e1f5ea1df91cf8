/* Four steps that take turns for 0.4 s of CPU time. Building with -DPARSE_WORK=9 slows one down. */
#include <time.h>

#ifndef PARSE_WORK
#define PARSE_WORK 1
#endif

/* Each round waits for a multiplication, so its speed does not depend on where the code lies. */
#define STEP(name, rounds, factor)                                                                 \
    __attribute__((noinline)) static void name(void)                                               \
    {                                                                                              \
        unsigned value = sink;                                                                     \
        for (unsigned i = 0; i < (rounds); i++)                                                    \
            value = value * value + (factor);                                                      \
        sink = value;                                                                              \
    }

static volatile unsigned sink;

STEP(parse, PARSE_WORK * 9973, 3)
STEP(check, 9973, 5)
STEP(layout, 9973, 7)
STEP(render, 2 * 9973, 9)

int main(void)
{
    while (clock() < CLOCKS_PER_SEC * 4 / 10) {
        for (int round = 0; round < 100; round++) {
            parse();
            check();
            layout();
            render();
        }
    }
    return 0;
}
