"""The flame graph as a document, without a browser."""
import colorsys
import random

import pytest

from support.commands import ROOT, TESTDATA, pconv
from support.pictures import HOSTILE, MARGIN, MS, SVG, Graph, hostile_stacks, sample, save, write

STACKS = "main;work;leaf 50\nmain;idle 20\nmain;work 10\nmain;io;leaf 20\n"


@pytest.fixture
def draw(tmp_path):
    return lambda content, *options: Graph(write(tmp_path, content, "out.svg", *options))


def hue(box):
    return 360 * colorsys.rgb_to_hls(*(byte / 255 for byte in bytes.fromhex(box.fill[1:])))[0]


def legend(graph):
    return [text.text for text in graph.element("legend").iter(SVG + "text")]


def test_frames_are_sorted_and_as_wide_as_their_weight(draw):
    graph = draw(STACKS, "--width", 1000 + 2 * MARGIN)
    assert (graph.root.get("width"), graph["work"].note) == ("1020", "60 samples, 60%")
    assert [(stack, box.x - MARGIN, box.width + 0.5) for stack, box in graph.stacks()] == [
        ("main", 0, 1000), ("main;idle", 0, 200), ("main;io", 200, 200), ("main;work", 400, 600),
        ("main;io;leaf", 200, 200), ("main;work;leaf", 400, 500)]
    assert graph["work"].y < graph["main"].y < graph["all"].y < float(graph.root.get("height"))


def test_inverted_hangs_from_the_top(draw):
    graph = draw(STACKS, "--inverted")
    assert graph["work"].y > graph["main"].y > graph["all"].y
    assert graph.element("title").text == "Icicle Graph"


def test_reverse_merges_from_the_leaves(draw):
    assert dict(draw(STACKS, "--reverse").counts()) == {
        "idle": 20, "idle;main": 20, "work": 10, "work;main": 10, "leaf": 70,
        "leaf;io": 20, "leaf;io;main": 20, "leaf;work": 50, "leaf;work;main": 50}


def test_a_flame_chart_merges_only_neighbours(draw):
    graph = draw("main;z 10\nmain;z;y 20\nmain 5\nmain;z 15\nmain;a 50\n", "--flamechart",
                 "--width", 120)
    assert [(stack, box.x - MARGIN, box.width + 0.5) for stack, box in graph.stacks()] == [
        ("main", 0, 100), ("main;z", 0, 30), ("main;z", 35, 15), ("main;a", 50, 50),
        ("main;z;y", 10, 20)]


def test_a_flame_chart_follows_the_clock(draw):
    samples = [sample(name, time=time * MS) for name, time in [("a", 30), ("c", 10), ("b", 20)]]
    assert [stack for stack, _ in draw(samples, "--flamechart").stacks()] == ["c", "b", "a"]


@pytest.mark.parametrize("least, kept", [
    ("0", "abcd"), ("0.5", "abc"), ("10", "ab"), ("10.1", "a"), ("1%", "ab"), ("2%", "a")])
def test_min_width_leaves_frames_out_and_keeps_totals(draw, least, kept):
    graph = draw("m;a 9890\nm;b 100\nm;c 9\nm;d 1\n", "--width", 1020, "--min-width", least)
    assert [stack for stack, _ in graph.counts()] == ["m", *(f"m;{name}" for name in kept)]
    assert graph.counts()[0] == ("m", 10000)


@pytest.mark.parametrize("grouping, roots", [
    ("comm", {"app": 1, "pool": 6, "left": 8, "right": 16}),
    ("process", {"app (pid 7)": 7, "left (pid 20)": 24}),
    ("thread", {"app (tid 7)": 1, "pool (tid 8)": 2, "pool (tid 9)": 4, "left (tid 21)": 8,
                "right (tid 22)": 16}),
    ("none", {"f": 31})])
def test_group_by_chooses_the_roots(draw, grouping, roots):
    # The main thread of process 20 has no samples.
    threads = [(7, 8, "pool", 2), (7, 7, "app", 1), (7, 9, "pool", 4), (20, 21, "left", 8),
               (20, 22, "right", 16)]
    samples = [sample("f", pid=pid, tid=tid, comm=comm, count=count)
               for pid, tid, comm, count in threads]
    graph = draw(samples, "--group-by", grouping, "--weight", "samples")
    assert {stack: count for stack, count in graph.counts() if ";" not in stack} == roots


def test_titles_are_text(draw):
    graph = draw(STACKS, "--title", "<b>&\"]]>\x1b", "--subtitle", "größe \udcff")
    assert graph.element("title").text == "<b>&\"]]>\\x1b"
    assert graph.element("subtitle").text == "größe \ufffd"


def test_weights_are_in_their_unit(draw):
    graph = draw([sample("a", 1500 * MS, count=3), sample("b", 500 * MS)])
    assert graph.element("subtitle").text == "cpu-clock: 2.00 s in 4 samples"
    assert graph["b"].note == "500 ms, 25%"
    assert draw("a 3072\n", "--unit", "bytes")["a"].note == "3.00 KiB, 100%"


def test_colours_tell_kinds_apart(draw):
    def frames(n):
        return [{"function": f"{kind}{n}", "kind": kind}
                for kind in ("native", "interpreter", "jit", "kernel")] + [
                {"function": f"inlined{n}", "inlined": True}, {"module": "/lib/libz.so"}]
    graph = draw([sample(frames(n)) for n in range(30)])
    assert legend(graph) == ["native", "kernel", "JIT", "interpreter", "inlined", "unnamed"]
    for kind, low, high in [("native", 0, 32), ("inlined", 42, 60), ("jit", 90, 150),
                            ("kernel", 190, 230), ("interpreter", 255, 295)]:
        assert all(low <= hue(graph[f"{kind}{n}"]) <= high for n in range(30)), kind
    assert all(len(set(bytes.fromhex(box.fill[1:]))) == 1
               for box in graph.boxes if box.name == "[libz.so]")
    assert draw("other;native3 1\n")["native3"].fill == graph["native3"].fill


@pytest.mark.parametrize("palette, low, high", [
    ("hot", 0, 55), ("mem", 100, 170), ("io", 215, 255), ("green", 100, 140), ("blue", 200, 240),
    ("aqua", 165, 195), ("yellow", 45, 65), ("purple", 270, 310), ("orange", 20, 40)])
def test_a_palette_replaces_the_kinds(draw, palette, low, high):
    graph = draw("main;sys_read_[k] 1\n", "--colors", palette)
    assert low <= hue(graph["main"]) <= high and low <= hue(graph["sys_read"]) <= high
    assert legend(graph) == []


def test_a_comparison_shows_growth_and_what_vanished(draw, tmp_path):
    base = save(tmp_path, "m;gone 10\nm;grew 10\nm;same 10\nm;shrank 50\n", "base")
    graph = draw("m;grew 30\nm;same 10\nm;shrank 1\nm;new 9\n", "--diff", base)
    assert hue(graph["grew"]) < 15 and 200 < hue(graph["shrank"]) < 230
    assert 150 < hue(graph["gone"]) < 180 and 30 < hue(graph["new"]) < 55
    assert len(set(bytes.fromhex(graph["same"].fill[1:]))) == 1
    assert graph["gone"].width == graph["same"].width
    assert graph["grew"].note == "30 samples, 60%, base 10"
    assert graph.element("subtitle").text.endswith(", base 80")


def test_a_comparison_has_no_flame_chart(tmp_path):
    stacks = save(tmp_path, STACKS)
    done = pconv(stacks, "--diff", stacks, "--flamechart", "-o", tmp_path / "out.svg", status=2)
    assert "--flamechart" in done.stderr and not (tmp_path / "out.svg").exists()


def test_hostile_names_stay_text(draw):
    graph = draw(hostile_stacks() + b"main;non\xef\xbf\xbf 10\n")
    assert {box.name for box in graph.boxes} == {"all", "main", "non\ufffd", *HOSTILE.values()}
    assert len(graph.root.findall(f".//{SVG}script")) == 1


def test_hostile_threads_files_modules_and_units_stay_text(draw):
    bad = "<a\x00\x1b&\uffff]]>"
    frame = {"function": "f" + bad, "file": bad, "line": 1, "module": bad}
    graph = draw([sample([{"module": bad}, frame], comm=bad, event=bad, unit=bad),
                  sample([{"function": "g", "file": bad.replace("\0", "")}], event=bad, unit=bad,
                         comm=bad.replace("\0", ""))])
    assert graph["g"].note.endswith("50%")


@pytest.mark.parametrize("name, columns, label", [
    ("ns::f(int)", 10, "ns::f(int)"),
    ("std::vector<std::pair<int, int> >::push_back(int const&)", 30, "std::vector::push_back"),
    ("std::vector<std::pair<int, int> >::push_back(int const&)", 12, "push_back"),
    ("void ns::run<int>(char const*) const", 12, "ns::run"),
    ("ns::Key::operator<(ns::Key const&) const", 14, "Key::operator<"),
    ("std::ostream::operator<<(double)", 19, "ostream::operator<<"),
    ("bool ns::operator==<char const*, ns::S<char> >(ns::I<char> const&)", 20, "ns::operator=="),
    ("bool std::operator< <char>(std::S<char> const&)", 20, "std::operator<"),
    ("ns::Pool::operator new[](unsigned long)", 26, "ns::Pool::operator new[]"),
    ("Lorg/mozilla/ScriptableObject;.createSlot(Ljava/lang/String;II)Lorg/S", 12, "createSlot"),
    ("sun/nio/ch/FileDispatcherImpl:.write0(Ljava/io/FileDescriptor:JI)I", 26,
     "FileDispatcherImpl.write0"),
    ("instance bool [System.Linq] System.Linq.Set`1[int32]::Add(!0)", 5, "Add"),
    ("ns::F::operator()(int) const", 13, "F::operator()"),
    ("ns::operators<int, long, char>::add(int)", 20, "ns::operators::add"),
    ("(anonymous namespace)::parse(char*)", 12, "parse"),
    ("int java.util.HashMap.hash(java.lang.Object)", 14, "HashMap.hash"),
    ("go/types.(*Checker).walkDecl", 20, "(*Checker).walkDecl"),
    ("parse_header (util.c:12)", 13, "parse_header…"),
    ("(anonymous index.js:12)", 14, "(anonymous in…"),
    ("[libstdc++.so.6.0.30]", 11, "[libstdc++…"),
    ("a&b<c&d&e&f&g&h", 7, "a&b<c&…"),
    ("größenänderung", 5, "größ…"),
    ("関数" * 100, 10, "関数関数…")])
def test_labels_keep_the_telling_part(draw, name, columns, label):
    width = 2 * MARGIN + 6 + int(7.25 * columns) + 1
    graph = draw([sample([name])], "--width", width)
    assert graph[name].label == label


def test_a_profile_without_samples_says_so(draw):
    graph = draw(STACKS, "--focus", "nothing")
    assert (graph.boxes, graph.element("subtitle").text) == ([], "no samples")


def test_many_stacks_give_a_small_file_with_the_same_bytes(tmp_path):
    choose = random.Random(1).randrange
    stacks = save(tmp_path, "".join(
        f"main;a{n % 50};b{choose(50)};c{choose(50)};d{n} 3\n" for n in range(100000)))
    for jobs in 1, 4:
        pconv(stacks, "-j", jobs, "--min-width", 0, "-o", tmp_path / f"{jobs}.svg")
    assert (tmp_path / "1.svg").read_bytes() == (tmp_path / "4.svg").read_bytes()
    assert (tmp_path / "1.svg").stat().st_size < 5e6
    graph = Graph(tmp_path / "1.svg")
    assert graph["main"].note == "300,000 samples, 100%"
    assert graph["a7"].note == "6,000 samples, 2%"


@pytest.mark.parametrize("format", ["flamegraph", "speedscope", "chrome"])
def test_a_recording_gives_the_same_bytes_on_every_run(format):
    outputs = {pconv(TESTDATA / "demo.data", "--debug-dir", TESTDATA, "-t", format, "-j", jobs,
                     text=False).stdout for jobs in (1, 1, 2, 8)}
    assert len(outputs) == 1 and b"count_primes" in outputs.pop()


def test_the_readmes_picture_is_the_demos(tmp_path):
    """To renew it: ./bootstrap demo && cp build/demo/demo.svg docs/"""
    pconv(TESTDATA / "demo.data", "--debug-dir", TESTDATA, "-o", tmp_path / "demo.svg")
    assert Graph(ROOT / "docs/demo.svg").boxes == Graph(tmp_path / "demo.svg").boxes
