#include "shapes.h"

namespace geometry {
namespace {

void exchange(Box<long> &one, Box<long> &other)
{
    const Box<long> held = one;
    one = other;
    other = held;
}

__attribute__((noinline)) void order(Box<long> *boxes, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && boxes[j] < boxes[j - 1]; j--)
            exchange(boxes[j], boxes[j - 1]);
}

} // namespace

long largest(Box<long> *boxes, int count)
{
    struct Local {
        __attribute__((noinline)) static long twice(const Box<long> &box) { return 2 * box.area(); }
    };
    order(boxes, count);
    if (count > 1000)
        throw count;
    return Local::twice(boxes[count - 1]) + total(boxes, count);
}

} // namespace geometry
