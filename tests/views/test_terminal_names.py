"""Names are cut to a terminal's width, and only there."""
import pytest

from support.commands import pconv
from support.pictures import MS, sample, save
from support.terminal import pconv_on_terminal

ARGUMENTS = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >, " * 3
LONG = [f"void std::vector<{ARGUMENTS}{kind}>::push_back({kind} const&)"
        for kind in ("int", "Leaf")]


def profile(folder, names):
    return save(folder, [sample(["main", name], (100 - n) * MS) for n, name in enumerate(names)])


def shown_names(lines):
    return [line[lines[1].index("function"):] for line in lines[2:]]


@pytest.mark.parametrize("view", [[], ["-t", "tree"], ["--peek", "."]], ids=str)
@pytest.mark.parametrize("columns", [80, 132])
def test_rows_fit_the_window(tmp_path, view, columns):
    rows = pconv_on_terminal(columns, profile(tmp_path, [*LONG, "x" * 500]), *view)[1:]
    assert max(map(len, rows)) <= columns and sum("push_back" in row for row in rows) >= 2


def test_names_that_would_look_alike_show_where_they_differ(tmp_path):
    first, second, _ = shown_names(pconv_on_terminal(100, profile(tmp_path, LONG)))
    assert first.startswith("std::vector::push_back …int")
    assert second.startswith("std::vector::push_back …Leaf")


@pytest.mark.parametrize("name, shown", [
    ("int java.util.HashMap.hash(java.lang.Object)", "java.util.HashMap.hash(java.lang.Object)"),
    ("instance bool [System.Linq] Shop.Cart::Add(int32)", "Shop.Cart::Add(int32)"),
    ("operator new(unsigned long)", "operator new(unsigned long)")])
def test_a_row_does_not_start_with_a_result_type(tmp_path, name, shown):
    assert shown_names(pconv_on_terminal(100, profile(tmp_path, [name])))[0] == shown


def test_a_pipe_and_full_names_get_whole_names(tmp_path):
    path = profile(tmp_path, LONG)
    assert shown_names(pconv(path).stdout.splitlines())[:2] == LONG
    assert shown_names(pconv_on_terminal(80, path, "--full-names"))[:2] == LONG


@pytest.mark.parametrize("environment, is_coloured", [
    ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False),
    ({"NO_COLOR": "", "TERM": "dumb"}, False)])
def test_colour(tmp_path, environment, is_coloured):
    path = profile(tmp_path, ["f"])
    assert ("\x1b[" in "".join(pconv_on_terminal(80, path, **environment))) == is_coloured
    assert "\x1b" not in pconv(path).stdout
