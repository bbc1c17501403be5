"""Decodes OTLP profiles without the project's schema, and checks the dictionary's rules."""
import struct
from types import SimpleNamespace

from .pprof import varints

# A message lists its fields from number 1 up; * marks a repeated one and - one that pconv does not
# write. The kind is a message, the dictionary's table that an index is into, or: i an integer,
# f a fixed64, b bytes, t text.
SCHEMA = {
    "Data": "*resources:Resource dictionary:b",
    "Resource": "- *scopes:Scope",
    "Scope": "scope:Name *profiles:Profile",
    "Name": "name:t version:t",
    "Profile": """sample_type:Type *samples:Sample start:f duration:i period_type:Type period:i
        - - - - *attributes:attribute""",
    "Type": "type:string unit:string",
    "Sample": "stack:stack *attributes:attribute link:link *values:i *times:f",
    "Value": "text:t - number:i - several:Values",
    "Values": "*values:Value",
    "Line": "function:function line:i",
    "mapping": "start:i limit:i offset:i path:string *attributes:attribute",
    "location": "mapping:mapping address:i *lines:Line *attributes:attribute",
    "function": "name:string system_name:string file:string start_line:i",
    "link": "trace_id:b span_id:b",
    "attribute": "key:string value:Value unit:string",
    "stack": "*locations:location",
}
TABLES = ["mapping", "location", "function", "link", "string", "attribute", "stack"]


def wire_fields(raw):
    stream = iter(raw)
    numbers = varints(stream)
    for tag in numbers:
        size = {0: None, 1: 8}[tag & 7] if tag & 7 != 2 else next(numbers)
        yield tag >> 3, next(numbers) if size is None else bytes(next(stream) for _ in range(size))


def plain(value):
    if value.several:
        return [plain(each) for each in value.several.values]
    return value.number if value.text is None else value.text


class Decoder:
    def __init__(self, dictionary):
        self.tables = {name: [] for name in TABLES}
        for number, entry in wire_fields(dictionary):
            self.tables[TABLES[number - 1]].append(entry)
        self.used = {name: {0} for name in TABLES}

    def entry(self, table, index):
        self.used[table].add(index)
        raw = self.tables[table][index]
        if table == "string":
            return raw.decode()
        return self.message(table, raw) if index or table in ("stack", "location") else None

    def values(self, kind, value):
        if kind in "bt":
            return [value.decode() if kind == "t" else value]
        if kind == "f":
            return struct.unpack(f"<{len(value) // 8}Q", value)
        if kind[0].isupper():
            return [self.message(kind, value)]
        numbers = list(varints(value)) if isinstance(value, bytes) else [value]
        return numbers if kind == "i" else [self.entry(kind, index) for index in numbers]

    def message(self, name, raw):
        fields = [field.split(":") for field in SCHEMA[name].split()]
        found = {field[0].lstrip("*"): [] if field[0][0] == "*" else None for field in fields}
        for number, value in wire_fields(raw):
            field, kind = fields[number - 1]
            if field[0] == "*":
                found[field[1:]] += self.values(kind, value)
            else:
                (found[field],) = self.values(kind, value)
        if "attributes" in found:
            pairs = [(each.key, plain(each.value)) for each in found["attributes"]]
            found["attributes"] = dict(pairs)
            assert len(found["attributes"]) == len(pairs), "a key stands once"
        return SimpleNamespace(**found)


def read(raw):
    """The profiles, with every index replaced by its entry."""
    decoder = Decoder(dict(wire_fields(raw))[2])
    (resource,) = decoder.message("Data", raw).resources
    (scope,) = resource.scopes
    for name, entries in decoder.tables.items():
        assert entries[0] == (b"\n\x10" + bytes(16) + b"\x12\x08" + bytes(8) if name == "link"
                              else b""), f"{name} 0 is the zero value"
        assert len(set(entries)) == len(entries), f"no {name} repeats"
        assert decoder.used[name] == set(range(len(entries))), f"every {name} is used"
    for profile in scope.profiles:
        profile.type = f"{profile.sample_type.type}/{profile.sample_type.unit}"
        assert len({bool(sample.times) for sample in profile.samples}) == 1, "one shape"
        identities = {repr((s.stack, sorted(s.attributes.items()), s.link))
                      for s in profile.samples}
        assert len(identities) == len(profile.samples), "samples of one identity are combined"
        for sample in profile.samples:
            assert sample.values and len(sample.times) in (0, len(sample.values))
            assert all(0 <= time - profile.start < profile.duration for time in sample.times)
            sample.locations = sample.stack.locations if sample.stack else []
            sample.names = [line.function.name for place in sample.locations
                            for line in place.lines]
    return scope.profiles
