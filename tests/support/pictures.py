"""Builds small profiles, and reads flame graphs, speedscope files and traces as a viewer would."""
import json
import re
from collections import Counter, defaultdict, namedtuple
from decimal import Decimal
from xml.etree import ElementTree

from .commands import pconv

MS = 1000000
SVG = "{http://www.w3.org/2000/svg}"
MARGIN = 10

Box = namedtuple("Box", "name note label x y width fill")
Slice = namedtuple("Slice", "stack start end")

# Each name as it is in the input, and as it has to be shown.
HOSTILE = {
    b"<script>alert(1)</script>": "<script>alert(1)</script>",
    b"</title><image href='x' onerror='alert(2)'/>": "</title><image href='x' onerror='alert(2)'/>",
    b"a\"b'c\\d &amp &#0 %s%n": "a\"b'c\\d &amp &#0 %s%n",
    b"]]><!-- <![CDATA[ </metadata>": "]]><!-- <![CDATA[ </metadata>",
    b"esc\x1b[0m\x01\x7f.": "esc\\x1b[0m\\x01\\x7f.",
    b"bad\xff\xc3(": "bad\ufffd\ufffd(",
    b"half\xed\xa0\x80": "half\ufffd\ufffd\ufffd",
    "関数😀".encode() * 200: "関数😀" * 200,
}


def sample(stack, weight=MS, **fields):
    """A sample for a JSON Lines input. The stack is root first: "a;b", or a list of frames."""
    frames = [{"function": frame} if isinstance(frame, str) else frame
              for frame in (stack.split(";") if isinstance(stack, str) else stack)]
    return {"event": "cpu-clock", "unit": "nanoseconds", "count": 1, "weight": weight,
            "frames": frames[::-1], **fields}


def save(folder, content, name="input"):
    """Writes a list of samples, or collapsed text."""
    if isinstance(content, list):
        content = "".join(json.dumps(item) + "\n" for item in content)
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write(folder, content, output, *options):
    pconv(save(folder, content), "-o", folder / output, *options)
    return folder / output


def hostile_stacks():
    return b"".join(b"main;" + name + b" 10\n" for name in HOSTILE)


class Graph:
    """What a viewer without scripts shows."""

    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.boxes = []
        for group in self.element("frames"):
            name, note = re.fullmatch(r"(.*) \(([^()]*)\)", group.findtext(SVG + "title")).groups()
            rect = group.find(SVG + "rect")
            self.boxes.append(Box(name, note, group.findtext(SVG + "text"),
                                  *(float(rect.get(key)) for key in ("x", "y", "width")),
                                  rect.get("fill")))

    def element(self, id):
        return self.root.find(f".//*[@id='{id}']")

    def __getitem__(self, name):
        (box,) = [box for box in self.boxes if box.name == name]
        return box

    def paths(self):
        """Each box under "all" by the names it stands on, found from where it is drawn."""
        root, found = self["all"], []
        rows = sorted({box.y for box in self.boxes}, key=lambda y: abs(y - root.y))
        below = [((), root)]
        for y in rows[1:]:
            row = []
            for box in sorted((box for box in self.boxes if box.y == y), key=lambda box: box.x):
                middle = box.x + box.width / 2
                (stack,) = [stack for stack, parent in below
                            if parent.x <= middle <= parent.x + parent.width + 0.5]
                row.append(((*stack, box.name), box))
            found += row
            below = row
        return found

    def stacks(self):
        return [(";".join(path), box) for path, box in self.paths()]

    def counts(self):
        """For inputs that count samples: (stack, total), row by row and from left to right."""
        return [(stack, int(box.note.split()[0].replace(",", ""))) for stack, box in self.stacks()]


def load(path):
    return json.loads(path.read_bytes().decode(), parse_float=Decimal)


def speedscope_samples(document, profile):
    names = [frame["name"] for frame in document["shared"]["frames"]]
    return [(";".join(names[index] for index in stack), weight)
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]


def trace_slices(path):
    """Each (pid, tid)'s slices, in nanoseconds. Asserts that they come in order and nest."""
    threads, open_slices = defaultdict(list), defaultdict(list)
    for event in load(path)["traceEvents"]:
        if event["ph"] == "M":
            continue
        assert event["ph"] == "X" and event["ts"] > 0 and event["dur"] > 0
        thread = event["pid"], event["tid"]
        start, end = (round(Decimal(time) * 1000, 0)
                      for time in (event["ts"], event["ts"] + event["dur"]))
        assert not threads[thread] or threads[thread][-1].start <= start
        parents = open_slices[thread]
        while parents and parents[-1].end <= start:
            parents.pop()
        assert not parents or end <= parents[-1].end
        parents.append(Slice((parents[-1].stack + ";" if parents else "") + event["name"],
                             start, end))
        threads[thread].append(parents[-1])
    return dict(threads)


def self_weights(totals):
    """From (stack, weight with its callees') pairs to each stack's own weight."""
    weights = Counter()
    for stack, total in totals:
        weights[stack] += total
        weights[stack.rpartition(";")[0]] -= total
    return {stack: weight for stack, weight in weights.items() if stack and weight}
