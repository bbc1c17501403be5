"""A table compares keys as memory, so a key with padding in it would differ at random."""
import os
import re

from support.commands import BUILD, ROOT, run

SOURCES = [path for top in ("libconvert", "formats") for path in (ROOT / top).rglob("*.[ch]")]
FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-fsyntax-only", "-Wpadded", "-Ilibconvert/include",
         "-Ilibconvert", "-I.", f"-I{BUILD}/generated", '-DVERSION=""']


def padded_keys(sources):
    """The members before which the compiler pads a key, as FILE:MEMBER."""
    texts = {path: path.read_text() for path in sources}
    users = [path for path, text in texts.items() if "TABLE(struct" in text]
    keys = set(re.findall(r"TABLE\(struct (\w+), (\w+)", "".join(texts.values())))
    warnings = run("gcc", *FLAGS, "-xc", *users, cwd=ROOT,
                   env=os.environ | {"LC_ALL": "C"}).stderr
    found = set()
    for file, line, member in re.findall(r"(?m)^(.*):(\d+):\d+: .* to align '(\w+)'", warnings):
        lines = (ROOT / file).read_text().splitlines(keepends=True)
        before, after = "".join(lines[:int(line) - 1]), "".join(lines[int(line) - 1:])
        struct = re.findall(r"(?m)^struct (\w+) \{|^\}", before)[-1:]
        rest = re.sub(r"(?s)/\*.*?\*/", "", after).split("};")[0]
        if any([name] == struct and re.search(rf"\b{last}\b *[,;\[]", rest) for name, last in keys):
            found.add(f"{(ROOT / file).name}:{member}")
    return found


def test_no_key_has_padding():
    assert padded_keys(SOURCES) == set()


def test_padding_would_be_found(tmp_path):
    (tmp_path / "a.c").write_text("""#include "base/table.h"
struct item {
    char flag;
    int number;
    char other;
    long value;
};
TABLE(struct item, number) items;
""")
    assert padded_keys([tmp_path / "a.c"]) == {"a.c:number"}
