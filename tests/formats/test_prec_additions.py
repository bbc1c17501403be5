"""Version 1 of what prec adds to perf.data, which every later release has to read."""
from support import annex
from support.annex import CODE, LOOP
from support.commands import convert

CHAIN = [CODE + 0x10, LOOP + 0x10, CODE + 0x20, LOOP + 0x20, CODE + 0x30]
CALLS = [("inner", "/a.py", 5), ("outer", "/a.py", 9)], [("<module>", "/b c.py", 2)]


def stacks(folder, *samples):
    data = annex.recording()
    for parts in samples:
        annex.add_sample(data, CHAIN, *parts)
    found = convert(data.write(folder / "perf.data"), "--no-symbolize").samples
    return [[(frame["function"], frame["file"], frame["line"]) if "function" in frame
             else int(frame["address"], 16) for frame in sample["frames"]] for sample in found]


def test_each_call_stands_above_its_own_frame_of_the_loop(tmp_path):
    assert stacks(tmp_path, [annex.python_frames(*CALLS)]) == [
        [CHAIN[0], *CALLS[0], *CHAIN[1:3], *CALLS[1], *CHAIN[3:]]]


def test_a_part_of_a_later_version_is_passed_over(tmp_path):
    later, known = annex.part(b"PYF2", bytes(range(50))), annex.python_frames(*CALLS)
    alone, both, plain = stacks(tmp_path, [later], [later, known], [known])
    assert alone == CHAIN and both == plain
