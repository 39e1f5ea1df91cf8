/* Two steps that take turns for 0.8 s of CPU time. Building with -DPARSE_WORK=9 slows one down. */
#include <time.h>

#ifndef PARSE_WORK
#define PARSE_WORK 1
#endif

static volatile unsigned sink;

__attribute__((noinline)) static void parse(void)
{
    for (unsigned i = 0; i < PARSE_WORK * 9973; i++)
        sink += i;
}

__attribute__((noinline)) static void render(void)
{
    for (unsigned i = 0; i < 3 * 9973; i++)
        sink ^= i;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC * 8 / 10) {
        for (int round = 0; round < 100; round++) {
            parse();
            render();
        }
    }
    return 0;
}
