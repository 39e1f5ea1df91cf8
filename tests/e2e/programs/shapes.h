// Templates, namespaces, lambdas and inline functions that two units share.
#pragma once

namespace geometry
{

template <typename T> struct Box {
    T width, height;
    T area() const
    {
        return width * height;
    }
    bool operator<(const Box &other) const
    {
        return area() < other.area();
    }
};

template <typename T, typename Visit> T fold(const Box<T> *boxes, int count, Visit visit)
{
    T sum = 0;
    for (int i = 0; i < count; i++)
        sum += visit(boxes[i]);
    return sum;
}

template <typename T> __attribute__((noinline)) T total(const Box<T> *boxes, int count)
{
    return fold(boxes, count, [](const Box<T> &box) { return box.area(); });
}

template <typename T> __attribute__((noinline)) bool operator<<(Box<T> &box, T scale)
{
    box.width *= scale;
    return box.area() > 100;
}

long largest(Box<long> *boxes, int count);

} // namespace geometry
