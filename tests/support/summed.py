"""Checks that a pprof, which sums its samples, agrees with JSON Lines, which lists each one.

pconv decides differently which frames are equal when it keeps a timeline, as it does for JSON
Lines. A test that reads only JSON Lines would therefore say nothing about pprof, collapsed text
or the flame graph.
"""
import re
from collections import Counter, defaultdict
from fractions import Fraction

from . import pprof

# What pconv adds to the name of a function that shares it, as in "work (a.c)".
LABEL_SUFFIX = re.compile(r"( \(.*\))+$|(?<=^\(anonymous) .*(?=\)$)")


def plain_name(label):
    return LABEL_SUFFIX.sub("", label or "")


def without_zeros(totals):
    return {stack: total for stack, total in totals.items() if total}


def listed_totals(samples, with_lines):
    """For each event, the weight of each stack. A frame is its name and its line, or 0."""
    events = defaultdict(Counter)
    for sample in samples:
        stack = tuple((plain_name(frame.get("function")), with_lines * frame.get("line", 0))
                      for frame in sample["frames"])
        weight = sample["weight"]
        # A pprof holds a comparison's base as negative values of the same type.
        event = sample["event"].removesuffix(" (base)")
        sign = 1 if event == sample["event"] else -1
        events[event, sample.get("unit")][stack] += sign * (
            weight if isinstance(weight, int) else Fraction(str(weight)))
    return {event: without_zeros(totals) for event, totals in events.items()}


def pprof_totals(profile, with_lines):
    """The same for each of a pprof's sample types."""
    frames = {place.id: [(plain_name(line.function.name), with_lines * line.line)
                         for line in place.line] or [("", 0)]
              for place in profile.location}
    columns = [Counter() for _ in profile.sample_type]
    for sample in profile.sample:
        stack = tuple(frame for id in sample.location_id for frame in frames[id])
        for column, value in zip(columns, sample.value):
            column[stack] += value
    return {(kind.type, kind.unit): without_zeros(column)
            for kind, column in zip(profile.sample_type, columns)}


def assert_pprof_agrees(path, samples):
    # Lines are compared where they come from addresses. V8 counts the hits on each line without
    # saying when they were, so a timeline cannot show the lines that a pprof does.
    with_lines = any("address" in frame for sample in samples for frame in sample["frames"])
    columns = pprof_totals(pprof.read(path), with_lines)
    for (event, unit), listed in listed_totals(samples, with_lines).items():
        # A type carries its unit if two events share a name, and CPU time is called "cpu".
        kind = next(kind for name in (f"{event}_{unit}", event, "cpu")
                    for kind in columns if kind[0] == name)
        summed = columns[kind]
        if kind[1] != unit and summed and any(total % 1 for total in listed.values()):
            # Fractions are written in a finer unit, whose size other tests check.
            factor = Fraction(sum(map(abs, summed.values())), sum(map(abs, listed.values())))
            listed = {stack: total * factor for stack, total in listed.items()}
        assert summed == listed, f"the pprof and the JSON Lines differ in {event}"
    assert samples or not any(columns.values()), "only the pprof has samples"
