"""The manual pages agree with the commands and the library, and their examples work."""
import html
import re
import shlex
import shutil

import pytest

from support import installation, pprof, recording, toolchain, usage
from support.commands import ROOT, pconv, run
from support.installation import COMMANDS
from support.jitdump import JitDump


def source(page):
    return (ROOT / "man" / page).read_text()


def marked(page, macro):
    """The words that a macro marks, after the synopsis."""
    text = run("mandoc", "-Thtml", ROOT / "man" / page).stdout.split('id="DESCRIPTION"')[1]
    return {html.unescape(word) for word in re.findall(rf'class="{macro}"[^>]*>([^<]+)<', text)}


@pytest.mark.parametrize("command", COMMANDS)
def test_options_are_those_of_help(command):
    assert marked(f"{command}.1", "Fl") - {"-", "--"} == usage.spellings(command)


def test_formats_are_those_listed():
    listed = {}
    for section in source("pconv-formats.5").split("\n.Ss ")[1:]:
        listed[section.split("\n")[0]] = set(re.findall(r"(?m)^\.It Cm (\S+)", section))
    read, written = usage.formats("read"), usage.formats("write")
    assert listed == {"Read and written": read & written, "Only read": read - written,
                      "Only written": written - read}


def test_endings_are_those_listed():
    def endings(pattern, text):
        return {name: re.findall(r" (\.[\w.]+)", rest) for name, rest in re.findall(pattern, text)}
    assert endings(r"(?m)^\.It Cm (\S+)(.*)", source("pconv-formats.5")) == endings(
        r"(?m)^(\S+)(.*)", pconv("--list-formats").stdout)


def test_library_page_names_every_header_and_only_real_functions():
    headers = {path.name for path in ROOT.glob("libconvert/include/libconvert/*.h")}
    assert {name for name in marked("libconvert.3", "Pa") if name.endswith(".h")} == (
        headers - {"libconvert.h", "export.h"})
    exported = (ROOT / "tests/exported-symbols.txt").read_text().split()
    assert set() < marked("libconvert.3", "Fn") <= set(exported)


def test_library_synopsis_agrees_with_the_headers():
    declarations = ["#include <libconvert/libconvert.h>"]
    for result, call in re.findall(r"(?m)^\.Ft (.*)\n\.Fn (.*)", source("libconvert.3")):
        name, *parameters = shlex.split(call)
        declarations.append(f"{result} {name}({', '.join(parameters)});")
    assert len(declarations) > 1
    run("gcc", "-fsyntax-only", *installation.flags("--cflags"), "-x", "c", "-",
        input="\n".join(declarations))


def examples(page):
    section = source(page).split(".Sh EXAMPLES\n")[1].split("\n.Sh ")[0]
    return [block.replace("\\&", "").replace("\\e", "\\")
            for block in re.findall(r"(?ms)^\.Bd -literal[^\n]*\n(.*?)^\.Ed", section)]


def shell(script, folder):
    """Runs it with the installed commands, and with the compiler that built the library."""
    cc = f'cc() {{ command {shlex.join(installation.compiler())} "$@"; }}\n'
    script = script.replace("perf record", " ".join(["perf record", *recording.AS_ALLOWED]))
    return run("bash", "-e", "-o", "pipefail", "-c", cc + script, cwd=folder, errors="replace",
               env=installation.environment()).stdout


@pytest.fixture
def recorded(tmp_path):
    """A folder with ./app and its perf.data."""
    shutil.copy(toolchain.build("gcc -g -O0 -fno-omit-frame-pointer -pthread one_hot_function.c"),
                tmp_path / "app")
    recording.record(tmp_path / "perf.data", [tmp_path / "app"])
    return tmp_path


def test_library_example(tmp_path):
    program, commands = examples("libconvert.3")
    (tmp_path / "parsing.c").write_text(program)
    assert shell(commands, tmp_path) == "main;parse 3\n"


def test_formats_examples(tmp_path):
    round_trip, drawing = examples("pconv-formats.5")
    assert shell(round_trip, tmp_path) == "main;draw 4\nmain;parse 3\n"
    shell(drawing, tmp_path)
    assert "grow" in (tmp_path / "alloc.svg").read_text()


def test_pconv_examples(recorded):
    """They run in order in one folder, so an example may use what an earlier one wrote."""
    printed = "".join(shell(example, recorded) for example in examples("pconv.1"))
    assert re.search(r"(?m)% +hot$", printed)
    assert any("hot" in sample.names for sample in pprof.read(recorded / "app.pprof").sample)
    assert ";start;hot " in (recorded / "app.folded").read_text()


def test_psym_example_of_disassembly(tmp_path):
    if "i386:x86-64" not in run("objdump", "--help").stdout:
        pytest.skip("this objdump knows no x86-64")
    dump = JitDump(pid=123)
    dump.load(1, 0x7f3a40012c40, 2, "render", code=b"\x90\xc3")
    dump.write(tmp_path)
    disassembly, _, _ = examples("psym.1")
    assert re.search(r"(?s)7f3a40012c40.*render.*\bnop\b.*\bret", shell(disassembly, tmp_path))


def test_psym_example_with_perf(recorded):
    _, with_perf, _ = examples("psym.1")
    assert re.search(r"(?m)^\s+\w+ hot\b", shell(with_perf, recorded))
    assert "psym" in run(recorded / "fast/addr2line", "--help").stdout


def test_psym_example_with_a_sanitizer(tmp_path):
    (tmp_path / "app").symlink_to(toolchain.build("clang -O2 -g -fsanitize=address crashing.c"))
    _, _, example = examples("psym.1")
    assert " in poke_about " in shell(example.rstrip() + " overflow 2>&1 || true", tmp_path)


def test_prec_examples(recorded):
    for example in examples("prec.1"):
        shell(example, recorded)
    assert "hot" in (recorded / "app.svg").read_text()
    assert ";start;hot " in (recorded / "app.folded").read_text()
    assert len((recorded / "counts.jsonl").read_text().splitlines()) == 2


def test_the_make_targets_in_the_docs_exist():
    pages = "".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    named = set(re.findall(r"(?m)(?:`|^    (?:\w+=\S+ |sudo )?)make ([a-z-]+)", pages))
    targets = set(re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text()))
    assert len(named) > 8 and named <= targets
