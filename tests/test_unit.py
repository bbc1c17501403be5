"""Runs the cmocka programs built from tests/unit."""
import pytest

from support.commands import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(c.stem for c in ROOT.glob("tests/unit/*_test.c")))
def test_unit(name):
    run(BUILD / "tests" / name, cwd=ROOT)
