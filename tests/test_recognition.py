"""Inputs are read on evidence, and what is no profile, or mostly unreadable, is refused."""
import pytest

from support.commands import convert, pconv
from support.texts import stacks

RECORDS = {
    "collapsed": "main;work 1\n",
    "perf-script": "app 7 5.1: 1 cycles:\n\t11b5 work (/app)\n\t1200 main (/app)\n\n",
    "jsonl": '{"event": "e", "weight": 1, "frames": [{"function": "work"}, '
             '{"function": "main"}]}\n',
}


@pytest.mark.parametrize("is_forced", [False, True])
@pytest.mark.parametrize("name", RECORDS)
def test_much_that_is_unreadable_beyond_the_head(tmp_path, name, is_forced):
    text = RECORDS[name] * 8000 + "the server said something else\n" * 20000
    done = pconv("-", "-o", tmp_path / "out.pb", *["--from", name] * is_forced, input=text,
                 status=1)
    assert "too much of it cannot be read: 20000 of" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", RECORDS)
def test_stray_lines_do_no_harm(name):
    conversion = convert("-", input=((RECORDS[name] * 10 + "a stray line\n") * 20).encode())
    assert stacks(conversion) == {"main;work": 200}
    assert "skipped 20 lines" in conversion.stderr


@pytest.mark.parametrize("frame", ['{"function": "f"}', '{"function": "f"}, ' * 30 + "{}"])
def test_json_lines_that_are_mostly_no_samples(frame):
    text = (RECORDS["jsonl"] + f'{{"event": "e", "frames": [{frame}]}}\n') * 10
    assert "10 of 20 records" in pconv("-", input=text, status=1).stderr
