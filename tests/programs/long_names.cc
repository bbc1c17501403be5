// Templates whose mangled names run to thousands of bytes.
#include <tuple>
#include <utility>
#include <variant>

template <int Number> struct Column {
    int value;
};

template <class... Columns> int sum(const std::tuple<Columns...> &row, Columns &&...more)
{
    std::variant<Columns...> any;
    return std::get<0>(row).value + (more.value + ...) + (int)any.index();
}

template <int... Numbers> int sum_all(std::integer_sequence<int, Numbers...>)
{
    return sum(std::tuple<Column<Numbers>...>(), Column<Numbers>()...);
}

int main()
{
    return sum_all(std::make_integer_sequence<int, 130>());
}
