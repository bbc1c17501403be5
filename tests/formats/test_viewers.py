"""Our pictures in headless Chromium: the flame graph's own script, and the speedscope app."""
import json
import re

import pytest

from support.browser import SPEEDSCOPE, Page
from support.pictures import HOSTILE, MS, Graph, hostile_stacks, sample, save, write

PARSE = {"function": "parse", "file": "/src/parse.c", "line": 12, "module": "/srv/app"}
OTHER_PARSE = {"function": "parse", "file": "/src/url.c", "line": 7, "module": "/lib/libnet.so"}
APP_PARSE = "parse (parse.c)"
SAMPLES = [
    sample(["main", PARSE], 100 * MS, count=10),
    sample(["main", PARSE, "readToken"], 200 * MS, count=20),
    sample(["main", PARSE, "readToken", "readByte"], 100 * MS, count=10),
    sample(["main", "send", "ReadAck"], 590 * MS, count=59),
    sample(["main", "send", OTHER_PARSE], 10 * MS, count=1),
]
WHOLE = {"all": 1000, "main": 1000, APP_PARSE: 400, "readToken": 300, "readByte": 100, "send": 600,
         "ReadAck": 590, "parse (url.c)": 10}


@pytest.fixture(scope="module")
def page():
    with Page() as page:
        yield page


@pytest.fixture
def graph(page, tmp_path):
    path = write(tmp_path, SAMPLES, "out.svg")
    page.open(path)
    return path


def frame(name, nth=0):
    return f"#frames g[aria-label={json.dumps(name)}] rect >> nth={nth}"


def widths(page):
    """Of the first frame of each name, in pixels, with the gap that follows it."""
    return dict(page.each("#frames g", "[e.ariaLabel, e.firstChild.width.baseVal.value + 0.5]")
                [::-1])


def matches(page):
    return sorted(page.each(".match", "e.ariaLabel")), page("textContent", "#matched")


def tip(page, *which):
    page("hover", frame(*which))
    assert page("isVisible", "#tip")
    return page.each("#tip div", "e.textContent")


def test_hover_describes_a_frame(page, graph):
    assert tip(page, APP_PARSE) == [APP_PARSE, "/src/parse.c:12", "app, native",
                                    "total 400 ms (40.00%), 40 samples", "self 100 ms (10.00%)"]
    assert tip(page, "parse (url.c)") == ["parse (url.c)", "/src/url.c:7", "libnet.so, native",
                                          "total 10 ms (1.00%), 1 sample", "self 10 ms (1.00%)"]
    page("mouse.move", 500, 700)
    assert not page("isVisible", "#tip")


def test_a_click_zooms_and_the_button_resets(page, graph):
    assert widths(page) == WHOLE and not page("isVisible", "#unzoom")
    page("click", frame(APP_PARSE))
    assert widths(page) == {"all": 1000, "main": 1000, APP_PARSE: 1000, "readToken": 750,
                            "readByte": 250}
    page("click", "#unzoom")
    assert widths(page) == WHOLE and not page("isVisible", "#unzoom")


def test_search_counts_nested_matches_once_and_has_a_case_switch(page, graph):
    page("fill", "#search", "^read(Token|Byte|Ack)")
    assert matches(page) == (["readByte", "readToken"], "Matched: 30.00%")
    page("click", "#ignorecase")
    assert matches(page) == (["ReadAck", "readByte", "readToken"], "Matched: 89.00%")
    page("click", frame(APP_PARSE))
    assert matches(page) == (["readByte", "readToken"], "Matched: 75.00%")
    page("fill", "#search", "read(")
    assert matches(page) == ([], "") and page("getAttribute", "#search", "aria-invalid") == "true"


@pytest.mark.parametrize("key", ["/", "Control+f"])
def test_keys(page, graph, key):
    page("click", frame("send"))
    page("keyboard.press", key)
    page("keyboard.type", "Ack|/")
    assert page.each("#search", "e.value") == ["Ack|/"] and matches(page)[0] == ["ReadAck"]
    page("keyboard.press", "Escape")
    assert matches(page) == ([], "") and widths(page)["send"] == 1000
    page("keyboard.press", "Escape")
    assert widths(page) == WHOLE


def test_the_address_keeps_zoom_and_search(page, graph):
    page("click", frame(APP_PARSE))
    page("fill", "#search", "BYTE|&#%+ ")
    page("click", "#ignorecase")
    page.open(graph, page("evaluate", "location.hash"))
    assert page.each("#search", "e.value") == ["BYTE|&#%+ "]
    assert matches(page) == (["readByte"], "Matched: 25.00%") and widths(page)[APP_PARSE] == 1000
    page.open(graph, "#zoom=9999&search=%")
    assert widths(page) == WHOLE


def test_the_graph_fits_the_window_unless_it_has_a_width(page, graph, tmp_path):
    page("setViewportSize", {"width": 520, "height": 800})
    page("waitForFunction", "document.querySelector('#frames rect').width.baseVal.value < 600")
    assert widths(page)["send"] == 300
    page.open(write(tmp_path, SAMPLES, "fixed.svg", "--width", 720))
    assert widths(page)["send"] == 420


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_labels_are_legible_in_every_state(page, graph, scheme):
    def luminance(color):
        levels = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in color]
        return 0.2126 * levels[0] + 0.7152 * levels[1] + 0.0722 * levels[2] + 0.05

    def rgb(text):
        return [int(number) for number in re.findall(r"\d+", text)]
    page.open(graph, "#search=Byte", scheme=scheme)
    page("click", frame("main"))
    ground = rgb(page.each(".ground", "getComputedStyle(e).fill")[0])
    assert (luminance(ground) > 0.5) == (scheme == "light")
    styles = page.each("#frames text", "[e, e.previousSibling].map((part) => "
                       "getComputedStyle(part)).flatMap((s) => [s.fill, +s.fillOpacity])")
    assert len(styles) == len(WHOLE) - 1
    for ink, _, fill, opacity in styles:
        paper = [opacity * top + (1 - opacity) * under for top, under in zip(rgb(fill), ground)]
        low, high = sorted([luminance(rgb(ink)), luminance(paper)])
        assert high / low > 3


def test_an_image_needs_no_script(page, graph, tmp_path):
    page.open(save(tmp_path, f"<img src='{graph.name}'>", "page.html"))
    assert page.each("img", "e.naturalWidth") == [1200]


def test_hostile_names_run_nothing(page, tmp_path):
    page.open(write(tmp_path, hostile_stacks(), "out.svg"), "#search=<script>alert(3)</script>")
    assert set(widths(page)) == {"all", "main", *HOSTILE.values()}
    shown = []
    for nth in range(len(HOSTILE)):
        page("hover", f"#frames rect >> nth={2 + nth}")
        shown.append(page("textContent", "#tip div"))
    assert sorted(shown) == sorted(HOSTILE.values())
    assert len(page.each("script, image, img, parsererror", "0")) == 1


def test_the_script_cuts_labels_as_the_file_does(page, tmp_path):
    names = ["std::vector<int>::push_back(int const&)", "int java.util.HashMap.hash(Object)",
             "(anonymous namespace)::a.b.parse", "parse_header (util.c:12)", "[libc.so.6.0.30]",
             "go/types.(*Checker).walkDecl", "関数😀" * 9, "größenänderung_größenänderung"]
    path = write(tmp_path, [sample([f"{size}", *names], size * MS) for size in range(4, 21, 2)],
                 "out.svg", "--width", 1000)
    page.open(path)
    assert page.each("#frames g", "e.textContent") == [box.label or "" for box in Graph(path).boxes]


def test_hover_in_a_comparison(page, tmp_path):
    base = save(tmp_path, "m;gone 10\nm;grew 20\n", "base")
    page.open(write(tmp_path, "m;grew 30\n", "out.svg", "--diff", base))
    assert tip(page, "grew")[-1] == "base 20, change +10 (+50.00%)"
    assert tip(page, "gone")[-1] == "base 10, change -10 (-100.00%)"


def test_negative_weights_count_in_totals(page, tmp_path):
    page.open(write(tmp_path, [sample("m;up", 30 * MS), sample("m;down", -10 * MS)], "out.svg"))
    assert "total 20 ms (100.00%), 2 samples" in tip(page, "m")


def test_zoom_and_search_reach_frames_too_narrow_to_draw(page, tmp_path):
    stacks = "".join(f"main;part{n % 50};leaf{n} 1\n" for n in range(40000))
    page.open(write(tmp_path, stacks, "out.svg"), "#search=leaf.*7$")
    assert matches(page) == ([], "Matched: 10.00%")
    page("click", frame("part7"))
    assert len(matches(page)[0]) == 800


def test_search_admits_that_frames_were_left_out(page, tmp_path):
    path = write(tmp_path, "a;leaf 90\nb;leaf 1\nb 9\n", "out.svg", "--min-width", "5%")
    page.open(path, "#search=leaf")
    assert matches(page) == (["leaf"], "Matched: at least 90.00%")


def speedscope_table(page, path, name):
    """Each function's total and self time, once the one with this name is shown."""
    page.open(SPEEDSCOPE)
    page("setInputFiles", "#file", str(path))
    page("waitForSelector", "canvas >> nth=1")
    page("keyboard.press", "3")  # The table of the Sandwich view.
    page("waitForSelector", f"tr:has-text('{name}')")
    return {name: (total.split()[0], own.split()[0]) for total, own, name
            in page.each("tr:has(td)", "[...e.cells].map((cell) => cell.textContent)")}


@pytest.mark.parametrize("weight, total", [(MS, "100.00ms"), (1001001, "100.10ms")])
@pytest.mark.parametrize("start", [5000000000123, 1700000000123456789], ids=["uptime", "epoch"])
def test_speedscope_closes_every_slice_of_a_trace(page, tmp_path, start, weight, total):
    stacks = ["main;outer;again;inner", "main;again", "main;other"] * 100
    samples = [sample(stack, weight, time=start + weight * n) for n, stack in enumerate(stacks)]
    rows = speedscope_table(page, write(tmp_path, samples, "out.json"), "inner")
    assert [rows[name][0] for name in ("outer", "inner", "other")] == [total] * 3


@pytest.mark.parametrize("output", ["out.speedscope.json", "out.json", "out.pprof"])
def test_speedscope_shows_functions_and_totals(page, tmp_path, output):
    samples = [{**item, "pid": 7, "tid": 7, "comm": "app", "time": (n + 1) * 1000 * MS}
               for n, item in enumerate(SAMPLES[:4])]
    rows = speedscope_table(page, write(tmp_path, samples, output), "readByte")
    assert rows["main"] == ("990.00ms", "0.00ns")
    assert rows["readToken"] == ("300.00ms", "200.00ms")
