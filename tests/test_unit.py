"""Runs the cmocka programs that are built from each room's *_test.c files."""
import pytest

from support.commands import BUILD, ROOT, run

PROGRAMS = sorted(f"{c.parent.name}/{c.stem}" for c in ROOT.glob("tests/*/*_test.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_unit(name):
    run(BUILD / "tests" / name, cwd=ROOT)
