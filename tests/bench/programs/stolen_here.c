/* A library that takes stolen_time.c's measurement on its caller's own stack. */
#include "../../e2e/programs/stolen_time.c"

double stolen_here(int seconds, int rate)
{
    duration = seconds * INT64_C(1000000000);
    watch();
    return median_micros(1000000000 / rate);
}
