"""The flame graph's script, in headless Chromium and Firefox."""
import json
import re

import pytest

from support.browser import PROGRAMS, Page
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


@pytest.fixture(scope="module", params=PROGRAMS)
def page(request):
    with Page(request.param) as page:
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
    page("waitForSelector", "#search[aria-busy=false]")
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
    page("mouse.move", 500, 600)
    assert not page("isVisible", "#tip")


def test_samples_of_uneven_weight_are_still_counted(page, tmp_path):
    page.open(write(tmp_path, [sample("main;a", 10 * MS), sample("main;b", 30 * MS)], "out.svg"))
    assert "total 40 ms (100.00%), 2 samples" in tip(page, "main")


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


# Playwright cannot set the scheme of this Firefox.
@pytest.mark.parametrize("page", ["chromium"], indirect=True)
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


def test_hover_and_search_in_a_comparison(page, tmp_path):
    base = save(tmp_path, "m;gone 10\nm;grew 20\nm 4\n", "base")
    page.open(write(tmp_path, "m;grew 30\nm 1\n", "out.svg", "--diff", base))
    assert tip(page, "m")[-2:] == ["base 34, change -3 (-8.82%)",
                                   "base self 4, change -3 (-75.00%)"]
    assert tip(page, "grew")[-2] == "base 20, change +10 (+50.00%)"
    assert tip(page, "gone")[-2] == "base 10, change -10 (-100.00%)"
    page("fill", "#search", "grew")
    assert matches(page)[1] == "Matched: 96.77%, in the base 58.82%"


def test_negative_weights_count_in_totals(page, tmp_path):
    page.open(write(tmp_path, [sample("m;up", 30 * MS), sample("m;down", -10 * MS)], "out.svg"))
    assert "total 20 ms (100.00%), 2 samples" in tip(page, "m")


def test_zoom_and_search_reach_frames_too_narrow_to_draw(page, tmp_path):
    stacks = "".join(f"main;part{n % 50};leaf{n} 1\n" for n in range(40000))
    page.open(write(tmp_path, stacks, "out.svg"), "#search=leaf.*7$")
    assert matches(page) == ([], "Matched: 10.00%")
    page("click", frame("part7"))
    assert len(matches(page)[0]) == 800


def test_the_page_admits_that_frames_were_left_out(page, tmp_path):
    path = write(tmp_path, "a;leaf 90\nb;leaf 1\nb 9\n", "out.svg", "--min-width", "5%")
    page.open(path, "#search=leaf")
    assert matches(page) == (["leaf"], "Matched: at least 90.00%")
    page.open(path, "#function=leaf")
    assert page("textContent", "#hint").startswith("At least")


def press(page, *keys):
    for key in keys:
        page("keyboard.press", key)


def middle(page):
    """The innermost frame that fills the width."""
    return [name for name, width in page.each(
        "#frames g", "[e.ariaLabel, e.firstChild.width.baseVal.value]") if width > 999][-1]


def is_in_view(page, selector):
    """Whether each element lies in the window, and nothing covers its middle."""
    found = page.each(selector, """(({left, right, top, bottom}) => left >= 0 && top >= 0 &&
        right <= innerWidth && bottom <= innerHeight &&
        e.contains(document.elementFromPoint((left + right) / 2, (top + bottom) / 2))
        )(e.getBoundingClientRect())""")
    return bool(found) and all(found)


def test_the_tab_has_a_title(page, graph):
    assert page("evaluate", "document.title") == "Flame Graph - cpu-clock: 1.00 s in 100 samples"


def test_back_and_forward_go_through_the_zooms(page, graph):
    page("click", frame(APP_PARSE))
    page("click", frame("readToken"))
    page("fill", "#search", "Byte")
    for way, name in ("back", APP_PARSE), ("back", "main"), ("forward", APP_PARSE):
        page("evaluate", "new Promise((done) => { addEventListener('popstate', () => done());"
                         f"history.{way}(); }})")
        assert middle(page) == name


@pytest.mark.parametrize("options", [[], ["--inverted"]], ids=str)
def test_a_link_to_a_deep_zoom_shows_the_frame_and_its_matches(page, tmp_path, options):
    lower, upper, tower = (";".join(f"{name}{n}" for n in range(count))
                           for name, count in [("lower", 70), ("upper", 30), ("tower", 200)])
    path = write(tmp_path, f"{lower};target;{upper};needle 5\n{tower} 5\n", "out.svg", *options)
    page.open(path, "#zoom=target&search=needle", width=1366, height=768)
    assert matches(page)[0] == ["needle"]
    assert is_in_view(page, ".match, [aria-label=target]")


def test_a_link_fits_a_graph_that_was_made_again(page, tmp_path):
    stacks = "main;a;x 30\nmain;b;read;wide 50\nmain;c;read;narrow 20\n"
    page.open(write(tmp_path, stacks, "out.svg"))
    page("click", frame("read", 1))
    link = page("evaluate", "location.hash")
    for options, name, hint in [(["--ignore", "x"], "narrow", ""),
                                (["--ignore", "narrow"], "wide", "only under other callers"),
                                (["--ignore", "read"], "x", "This graph has no read")]:
        page.open(write(tmp_path, stacks, "out.svg", *options), link)
        assert middle(page) == name and page("textContent", "#hint").endswith(hint)
    assert not page("isVisible", "#unzoom")


def test_the_keyboard_alone_moves_and_zooms(page, graph):
    for keys, name in [(["ArrowUp"], "main"), (["ArrowUp"], "send"), (["ArrowLeft"], APP_PARSE),
                       (["ArrowUp", "ArrowRight"], "ReadAck"), (["ArrowDown"], "send")]:
        press(page, *keys)
        assert page.each(".current", "e.ariaLabel") == [name] == [page("textContent", "#tip div")]
    press(page, "Enter")
    assert middle(page) == "send"
    press(page, "Backspace")
    assert widths(page) == WHOLE


def test_a_name_can_be_copied(page, graph):
    def pasted():
        page("fill", "#search", "")
        press(page, "Control+v")
        text = page.each("#search", "e.value")[0]
        press(page, "Escape")
        return text
    page("hover", frame("ReadAck"))
    press(page, "Control+c")
    assert pasted() == "ReadAck"
    page("click", frame(APP_PARSE))
    page("click", "#copy")
    assert pasted() == APP_PARSE


def test_a_reversed_graph_has_the_self_weight_in_its_first_row(page, tmp_path):
    page.open(write(tmp_path, "m;a;hot 20\nm;b;hot 3\nm;a 77\n", "out.svg", "--reverse"))
    assert page("textContent", "#title") == "Reversed Flame Graph"
    assert tip(page, "hot")[-1] == "self 23 (23.00%), 23 samples"
    assert tip(page, "b")[-1] == "on this path 3 (3.00%), 3 samples"


@pytest.mark.parametrize("text, share, hint", [
    ("Server$Handler", "43.00%", "as plain text"), ("read(int", "7.00%", "as plain text"),
    ("read(int, char*)", "7.00%", "as plain text"), ("[libz.so+0x10]", "50.00%", "as plain text"),
    ("Handler.run$", "43.00%", ""), ("(read|none)", "7.00%", "")])
def test_a_pasted_name_is_found(page, tmp_path, text, share, hint):
    page.open(write(tmp_path, [sample(["Lio/Server$Handler;.run(Lio/Re"], 43), sample(
        ["read(int, char*)"], 7), sample(["[libz.so+0x10]"], 50)], "out.svg"))
    page("fill", "#search", text)
    assert (matches(page)[1], page("textContent", "#hint")) == (f"Matched: {share}", hint)


@pytest.mark.parametrize("text, cause", [("none(", "unterminated"),
                                         (r"(\w+/?)+Handler", "takes too long")])
def test_an_expression_that_cannot_be_used_gets_words(page, tmp_path, text, cause):
    page.open(write(tmp_path, "org/vertx/java/core/http/impl/DefaultServerConnection.run 1\n",
                    "out.svg"))
    page("fill", "#search", text)
    assert matches(page) == ([], "") and cause in page("textContent", "#hint")
    assert page("getAttribute", "#search", "aria-invalid") == "true"
    page("fill", "#search", "vertx.*run")
    assert matches(page)[1] == "Matched: 100.00%"


def test_stepping_reaches_each_match_widest_first(page, tmp_path):
    page.open(write(tmp_path, "m;a;hit2 3000\nm;b;hit1 6990\nm;c;hit3 1\nm;c 9\n", "out.svg"))
    page("fill", "#search", "hit")
    for key, number in ("Enter", 1), ("n", 2), ("n", 3), ("n", 1), ("Shift+N", 3):
        press(page, key)
        assert page.each(".current", "e.ariaLabel") == [f"hit{number}"]
        assert page("textContent", "#hint") == f"{number} of 3" and is_in_view(page, ".current")


@pytest.mark.parametrize("options", [[], ["--reverse"]], ids=str)
def test_one_function_has_its_callers_below_and_its_callees_above(page, tmp_path, options):
    stacks = "m;a;f;x 30\nm;b;f;x 10\nm;b;f;y;z 40\nm;b;f 20\nm;other 100\n"
    page.open(write(tmp_path, stacks, "out.svg", *options))
    page("click", frame("f"))
    page("click", "#merge")
    page.open(tmp_path / "out.svg", page("evaluate", "location.hash"))
    rows = {}
    for y, name, width in page.each("#frames rect", "[e.y.baseVal.value, e.parentNode.ariaLabel, "
                                                    "Math.ceil(e.width.baseVal.value) / 10]"):
        rows.setdefault(y, []).append((name, width))
    assert [sorted(rows[y]) for y in sorted(rows)] == [
        [("z", 40)], [("x", 40), ("y", 40)], [("f", 100)], [("a", 30), ("b", 70)],
        [("m", 30), ("m", 70)]]
    assert tip(page, "f")[-2:] == ["total 100 (50.00%), 100 samples", "self 20 (10.00%)"]
    page("click", frame("b"))
    assert tip(page, "b")[-2] == "total 70 (35.00%), 70 samples"


def test_one_function_counts_its_recursion_once(page, tmp_path):
    page.open(write(tmp_path, "m;f;g;f 30\nm;f 10\nm 60\n", "out.svg"), "#function=f")
    assert tip(page, "f")[-2:] == ["total 40 (40.00%), 40 samples", "self 40 (40.00%)"]


def test_the_script_colours_changes_as_the_file_does(page, tmp_path):
    base = save(tmp_path, "".join(f"m;f{n} 50\n" for n in range(9)), "base")
    path = write(tmp_path, "".join(f"m;f{n} {n * n}\n" for n in range(1, 12)), "out.svg",
                 "--diff", base)
    page.open(path)
    assert page.each("#frames rect", "e.getAttribute('fill')") == [
        box.fill for box in Graph(path).boxes]


def test_normalized_weights_show_no_rounding(page, tmp_path):
    base = save(tmp_path, "".join(f"m;f{n} 1\n" for n in range(7)), "base")
    path = write(tmp_path, "m;f0 268\n", "out.svg", "--diff", base, "--normalize")
    page.open(path)
    assert page("textContent", "#subtitle").endswith("base 268")
    assert tip(page, "m")[-2] == "base 268, change 0 (0.00%)"


def test_long_words_can_be_read_in_a_narrow_window(page, tmp_path):
    name = "ns::Outer<" + "Argument, " * 118 + "int>::run()"
    frames = [{"function": kind, "kind": kind} for kind in ("kernel", "jit", "interpreter")]
    path = write(tmp_path, [sample([name, *frames])], "out.svg", "--title", "A long title. " * 14)
    page.open(path, "#search=run(", width=683, height=768)
    page("click", frame(name))
    assert is_in_view(page, "#title, #subtitle, #legend span, #controls > *, #footer > *, .match")
    assert tip(page, name)[0] == name == page("textContent", "#name")
    assert page.each("#title, #name, #tip div", "e.scrollHeight - e.clientHeight + "
                     "e.scrollWidth - e.clientWidth") == [0] * 6
    assert page.each("#tip", "(({right, bottom}) => right <= innerWidth && bottom <= innerHeight)"
                             "(e.getBoundingClientRect())") == [True]
