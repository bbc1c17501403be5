"""Collapsed stacks and the text of perf script."""
import collections
import decimal
import shutil

import pytest

from support.commands import convert, functions, pconv, recorded_frames, run
from support.recording import PERIOD, record
from support.texts import fields, read, stacks
from support.toolchain import build


def collapse(text, *options):
    return pconv("-", "--strict", "-t", "collapsed", *options, input=text).stdout


NAMES = [
    "a b  c", "worker 12", "memcpy@GLIBC_2.2.5", "lib 2.2.5", "_ZN3foo3barEv", "mix.cold",
    "std::function<void (int)>::operator()(int) const", "read_[k]", "run_[j]", "step_[i]",
    "wake_[w]", "f (a.py:3)", r"<module> (pkg\__init__.py)", "f (x.dll)", "0x7ff9 (x.pyd)",
    "0x7ff9", "[unknown]", "[libc.so.6]", "-", "--", "größe", "#private", "f+0x1f", "@x[1]",
    'f({"ph": "X"})', "process 7:\"python a.py\"", "f (a.py:3)_[j]", "(anonymous)", "[truncated]"]


def test_collapsed_in_and_out_changes_no_name():
    lines = [line for n, name in enumerate(NAMES, 1)
             for line in (f"root;{name} {n}", f"{name};leaf {n}")]
    assert sorted(collapse("\n".join(lines) + "\n").splitlines()) == sorted(lines)


@pytest.mark.parametrize("name", NAMES)
def test_collapsed_is_recognized_whatever_it_starts_with(name):
    assert collapse(f"{name};leaf 3\n") == f"{name};leaf 3\n"


@pytest.mark.parametrize("numbers", [["0.1", "0.2"], ["1e3", "2.50"], ["9007199254740993", "2"],
                                     ["9223372036854775806", "1"], ["0.000001", "1000000"]])
def test_collapsed_numbers_add_exactly(numbers):
    stack, total = collapse("".join(f"a;b {number}\n" for number in numbers)).split()
    assert (stack, decimal.Decimal(total)) == ("a;b", sum(map(decimal.Decimal, numbers)))


def test_collapsed_sum_that_is_too_large_is_refused():
    done = pconv("-", "-t", "collapsed", input="a;b 9223372036854775807\n" * 2, status=1)
    assert "63 bits" in done.stderr


def test_text_that_parses_as_a_protocol_buffer():
    # Each line end is the tag of a sample type, and the next byte its length.
    names = ["!" + letter * 31 for letter in "ab"]
    assert stacks(read("".join(f"\n{name} 1" for name in names) + "\n")) == dict.fromkeys(names, 1)


def test_collapsed_comments_tabs_and_padding():
    assert collapse("# made in 2024\n\na;b\t3\n  a;b    4  \n#a 5\na 1\n") == "a 1\na;b 7\n"


def test_collapsed_frames_gain_their_places():
    (sample,) = read(r"<module> (pkg\__init__.py);f (C:\a (x86)\a.py:3);g (x.dll);run_[j];"
                     "read_[k] 1\n").samples
    assert fields(sample, "function", "file", "line", "module", "kind") == [
        ("read", None, None, None, "kernel"), ("run", None, None, None, "jit"),
        ("g", None, None, "x.dll", "native"), ("f", r"C:\a (x86)\a.py", 3, None, "interpreter"),
        ("<module>", r"pkg\__init__.py", None, None, "interpreter")]


def test_collapsed_is_demangled_on_request():
    assert collapse("a;_ZN3foo3barEv_[k] 1\n", "--demangle") == "a;foo::bar()_[k] 1\n"


def test_collapsed_with_two_columns():
    text = "a;b 1 20\na;c 3 40\n"
    weights = [(functions(sample)[0], sample["event"] == "samples", sample["weight"])
               for sample in read(text).samples]
    assert sorted(weights) == [("b", False, 1), ("b", True, 20), ("c", False, 3), ("c", True, 40)]
    assert stacks(read(text, "--one-column")) == {"a;b 1": 20, "a;c 3": 40}


def test_bad_lines_are_counted_and_the_first_is_quoted(tmp_path):
    text = "a;b 1\n\na;b many\na;c 2\na;d 99999999999999999999\na;e 3\n"
    conversion = convert("-", input=text.encode())
    assert stacks(conversion) == {"a;b": 1, "a;c": 2, "a;e": 3}
    assert "skipped 2 lines" in conversion.stderr and 'line 3: "a;b many"' in conversion.stderr
    done = pconv("-", "--strict", "-o", tmp_path / "out.pprof", input=text, status=1)
    assert "line 3" in done.stderr and not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """A thread is named after its program, so these links give awkward names."""
    folder = tmp_path_factory.mktemp("with space")
    shutil.copy(build("gcc -g -O0 -pthread workload.c"), folder / "t")
    names = ["a b 1", "[x 0]", "tmux: server", "#x"]
    for name in names:
        (folder / name).symlink_to("t")
    path = record(folder / "perf.data", ["sh", "-c", 'for p; do "./$p"; done', "sh", "t", *names],
                  "--sample-cpu", "-k", "mono", cwd=folder)
    samples = convert(path, "--no-inline").samples
    for sample in samples:
        sample["frames"] = recorded_frames(sample)
    assert {sample["comm"] for sample in samples} >= {"t", "worker", *names}
    return path, samples


def outline(samples, keys, depth):
    """perf and pconv may choose different aliases in libraries, so only our names are compared."""
    def ours(sample):
        return tuple(name for name in functions(sample)[:depth]
                     if name in ("main", "repeat", "spin", "in_child", "in_thread", "read_clock"))
    return collections.Counter(
        (*(sample[key] // 1000 if key == "time" else sample[key] for key in keys),
         ours(sample)) for sample in samples)


@pytest.mark.parametrize("options, keys", [
    ("", "comm tid cpu time weight event"),
    ("--header --ns -F +pid", "comm pid tid cpu time weight event"),
    ("--show-task-events --show-mmap-events", "comm tid time weight"),
    ("-F +insn,+insnlen,+srccode", "comm tid time weight"),
    ("-G -F +insn,+insnlen", "comm tid time"),
    ("-F +tod", "comm tid cpu time weight event"),
    ("--ns -F +tod,+misc,-time", "comm tid cpu weight event"),
    ("-G -F pid,tid,misc,tod,period,ip,sym", "pid tid weight"),
    ("-F +misc", "comm tid cpu time weight"),
    ("-F comm,pid,tid,cpu,time,event,ip,sym,dso", "comm pid tid cpu time event"),
    ("-F comm,tid,time,period,ip,sym,symoff", "comm tid time weight"),
    ("-F comm,tid,period,event,ip,sym,dso", "comm tid weight event"),
    ("-F comm,pid,tid,ip,sym,dso", "comm pid tid"),
    ("-F tid,time,ip,sym", "tid time"),
    ("-F ip,sym", ""),
    ("-G", "comm tid cpu time weight event"),
    ("-G -F comm,tid,ip,sym,dso", "comm tid"),
])
def test_perf_script_is_like_its_recording(recording, options, keys):
    path, samples = recording
    text = run("perf", "script", "-i", path, "--no-inline", *options.split()).stdout
    # A chain through code without frame pointers can be longer than the 127 that perf prints.
    depth = 1 if "-G" in options else 127
    ours, theirs = (outline(each, keys.split(), depth) for each in (read(text).samples, samples))
    assert (ours - theirs, theirs - ours) == ({}, {})


def test_perf_script_modules_and_unit(recording):
    path, _ = recording
    samples = read(run("perf", "script", "-i", path, "--no-inline").stdout).samples
    assert {(sample["unit"], sample["weight"]) for sample in samples} == {("nanoseconds", PERIOD)}
    assert {frame["module"] for sample in samples for frame in sample["frames"]
            if frame.get("function") == "spin"} == {str(path.parent / "t")}


def test_perf_script_inlined_and_source_lines():
    (sample,) = read("app 7 [001] 5.000001: 9 cycles:u: \n"
                     "\t    11b5 step+0x5\n  a.h:3 (inlined)\n"
                     "\t    11b5 mix+0x15 (/srv/app)\n  a.c:9\n"
                     "\t    1200 std::function<void (int)>::operator()(int) const+0x9 (inlined)\n"
                     "\t    1200 main+0x9 (/srv/app (deleted))\n"
                     "\t    2724 [unknown] (/lib/libc.so.6)\n  libc.so.6[2724]\n\n").samples
    assert fields(sample, "function", "file", "line", "inlined", "module") == [
        ("step", "a.h", 3, True, "/srv/app"), ("mix", "a.c", 9, None, "/srv/app"),
        ("std::function<void (int)>::operator()(int) const", None, None, True, "/srv/app"),
        ("main", None, None, None, "/srv/app"), (None, None, None, None, "/lib/libc.so.6")]


@pytest.mark.parametrize("comm", ["v 1.2: io", "# x", "7", "a/b 1/2", "[001]"])
def test_perf_script_thread_names_like_other_fields(comm):
    text = "".join(f"{name}     7 [002]     5.000001:          9 cycles: \n\t  1200 main (/a)\n\n"
                   for name in (comm, "app", comm))
    assert stacks(read(text), comm=comm, tid=7, cpu=2, time=5000001000) == {"main": 18}


TRAILERS = [" ABI:2    AX:0x2eb40d    IP:0x401140 ", f"{0x1f3a40:16x}", " N/A 4K", " ilen: 2",
            " 0x4011d6/0x401136/P/-/-/0  0x401150/0x4011c0/M/-/-/3 ", "\t IPC: 0.52 (13/25) "]


@pytest.mark.parametrize("trailer", TRAILERS)
@pytest.mark.parametrize("module", ["", " (/srv/app)"])
def test_perf_script_fields_after_the_frames(trailer, module):
    chained = f"dd  7457 \n\t{0x1140:16x} add{module}\n\t{0x1200:16x} main{module}\n{trailer}\n"
    assert stacks(read(chained * 3), comm="dd", tid=7457) == {"main;add": 3}
    alone = f"{'dd':>16}  7457 {0:16x} {0x401140:16x} add{module}{trailer}\n"
    assert stacks(read(alone * 3), comm="dd", tid=7457) == {"add": 3}


def test_perf_script_that_is_cut_inside_a_line():
    heading = "app 7 1.000000:       1200 cycles:\n"
    sample = heading + f"\t{0x1140:16x} leaf (/srv/app)\n\t{0x1200:16x} main (/srv/app)\n\n"
    assert stacks(read(sample + sample.rstrip())) == {"main;leaf": 2400}
    for end, rest in [("12", {}), ("mai", {"leaf": 1200}), ("main (/sr", {"leaf": 1200})]:
        text = sample + sample[:sample.index(end) + len(end)]
        assert stacks(convert("-", input=text.encode())) == {"main;leaf": 1200, **rest}
        assert "cut" in pconv("-", "--strict", input=text, status=1).stderr


def test_perf_script_keeps_events_apart():
    frames = "\tffffffff81234567 schedule ([kernel.kallsyms])\n\t  401200 main (/srv/app)\n\n"
    conversion = read(
        f"app 7 5.1: cycles: \n{frames}PERF_RECORD_FINISHED_ROUND\n"
        f"app 7 [000] 5.2: sched:sched_switch: prev_comm=app prev_pid=7 ==> next_pid=0\n{frames}"
        f"app 7 5.3:         30 instructions:u: \n{frames}")
    assert [(s["event"], s["weight"], s["time"]) for s in conversion.samples] == [
        ("cycles", 1, 5100000000), ("sched:sched_switch", 1, 5200000000),
        ("instructions:u", 30, 5300000000)]
    assert fields(conversion.samples[1], "function", "kind") == [
        ("schedule", "kernel"), ("main", "native")]


@pytest.mark.parametrize("spell", [
    lambda n, a, b: f"{b};{a} {n}\n",
    lambda n, a, b: f"app 7 {n}.0: {n} cycles:\n\t  11b5 {a} (/app)\n\t  1200 {b} (/app)\n\n",
], ids=["collapsed", "perf script"])
def test_large_inputs_do_not_depend_on_threads(tmp_path, spell):
    rows = [(n, f"leaf{n % 101}_" + "x" * (n % 97), f"root{n % 7}") for n in range(1, 90000)]
    expected = collections.Counter()
    for n, leaf, root in rows:
        expected[f"{root};{leaf}"] += n
    lines = [spell(*row) for row in rows]
    lines.insert(80000, "?\n")
    path = tmp_path / "large"
    path.write_text("".join(lines))
    assert path.stat().st_size > 5 << 20
    bad_line = "".join(lines[:80001]).count("\n")
    for threads in "14":
        done = pconv(path, "-j", threads, "--group-by", "none", "-o", tmp_path / f"{threads}.pb",
                     "-o", tmp_path / f"{threads}.folded")
        assert "skipped 1 line" in done.stderr and f'line {bad_line}: "?"' in done.stderr
        written = map(str.split, (tmp_path / f"{threads}.folded").read_text().splitlines())
        assert {stack: int(number) for stack, number in written} == dict(expected)
    assert (tmp_path / "1.pb").read_bytes() == (tmp_path / "4.pb").read_bytes()


@pytest.mark.parametrize("text", ["app 7 1.0: 1 cycles:\n\t1200 {}+0x9 (/a)\n\n",
                                  "@[\n    {}+9\n]: 1\n"], ids=["perf-script", "bpftrace"])
@pytest.mark.parametrize("name", ["_ZN4crab4work17h0123456789abcdefE", "_RNvCs1234_4crab4work",
                                  "crab::work::h0123456789abcdef"])
def test_rust_in_other_tools_text(text, name):
    assert stacks(read(text.format(name))) == {"crab::work": 1}


@pytest.mark.parametrize("word", ["us", "usec", "usecs", "µs", "microsecond"])
def test_spellings_of_a_unit(word):
    assert read("a 1\n", "--unit", word).samples[0]["unit"] == "microseconds"
