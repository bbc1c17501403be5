// Namespaces, templates, overloads, operators and the standard library. Looked up, never run.
#include <algorithm>
#include <vector>

volatile int sink;

namespace geometry
{
template <typename T> struct Box {
    T width, height;

    __attribute__((always_inline)) T area() const
    {
        return width * height + sink;
    }

    __attribute__((always_inline)) bool operator<(const Box &other) const
    {
        return area() < other.area();
    }
};

__attribute__((noinline)) int largest(std::vector<Box<int>> &boxes)
{
    std::sort(boxes.begin(), boxes.end());
    return boxes.back().area();
}

__attribute__((noinline)) double largest(const Box<double> &a, const Box<double> &b)
{
    return a < b ? b.area() : a.area();
}
} // namespace geometry

int main(int count, char **)
{
    std::vector<geometry::Box<int>> boxes;
    for (int i = 0; i < count; i++)
        boxes.push_back({sink, i});
    return geometry::largest(boxes) + int(geometry::largest({1.0 * sink, 2}, {3, 4.0 * count}));
}
