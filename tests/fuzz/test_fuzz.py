"""The fuzz targets, on what once broke them and on seeded damage to their seeds."""
import random

import pytest

from support import seeds
from support.commands import ROOT

TARGETS = seeds.targets()
FOUND = ROOT / "tests/fuzz/found"
EXTREMES = [b"\xff" * 8, bytes(8), b"\xff\xff\xff\x7f", b"9223372036854775807", b"-1", b"1e300",
            b"\x1b[2J", b"\n"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return seeds.make(tmp_path_factory.mktemp("seeds"))


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at, other = chance.randrange(len(content) + 1), chance.randrange(len(content) + 1)
        piece = chance.choice([chance.randbytes(1), chance.choice(EXTREMES),
                               content[other:other + 24]])
        content[at:at + chance.choice([len(piece)] * 5 + [0, 40, len(content)])] = piece
    return content


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_seeds(tmp_path, files, target):
    understood = seeds.replay(target, files)
    assert understood
    chance = random.Random(target)
    specimens = [tmp_path / str(number) for number in range(200)]
    for path in specimens:
        path.write_bytes(damaged(chance.choice(understood).read_bytes(), chance))
    assert seeds.replay(target, specimens)


@pytest.mark.parametrize("path", sorted(FOUND.glob("*/*")), ids=lambda path: path.name)
def test_what_was_found(path):
    seeds.replay(path.parent.name, [path])
