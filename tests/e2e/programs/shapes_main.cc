#include "shapes.h"

using geometry::Box;

int main(int count, char **words)
{
    Box<long> boxes[64];
    for (int i = 0; i < 64; i++)
        boxes[i] = {words[0][i % count], i ^ count};
    try {
        const long widths =
            geometry::fold(boxes, count, [&](const Box<long> &box) { return box.width + count; });
        return (boxes[0] << widths) + geometry::largest(boxes, count) + total(boxes, count) > 0;
    } catch (int) {
        return boxes[1].area() > 3;
    }
}
