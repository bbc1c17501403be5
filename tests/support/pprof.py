"""Decodes pprof files without protobuf-c or the project's schema, so as to check both."""
import gzip
import pathlib
from types import SimpleNamespace

# A message lists its fields from number 1 up. A leading * marks a repeated one. The kind is a
# message, or: u unsigned, i signed, s an index into the string table, b bytes.
SCHEMA = {
    "Profile": """*sample_type:ValueType *sample:Sample *mapping:Mapping *location:Location
        *function:Function *string_table:b drop_frames:s keep_frames:s time_nanos:i
        duration_nanos:i period_type:ValueType period:i *comment:s default_sample_type:s
        doc_url:s""",
    "ValueType": "type:s unit:s",
    "Sample": "*location_id:u *value:i *label:Label",
    "Label": "key:s str:s num:i num_unit:s",
    "Mapping": """id:u memory_start:u memory_limit:u file_offset:u filename:s build_id:s
        has_functions:u has_filenames:u has_line_numbers:u has_inline_frames:u""",
    "Location": "id:u mapping_id:u address:u *line:Line is_folded:u",
    "Line": "function_id:u line:i column:i",
    "Function": "id:u name:s system_name:s filename:s start_line:i",
}
FIELDS = {message: [(name.lstrip("*"), kind, name[0] == "*")
                    for name, kind in (field.split(":") for field in fields.split())]
          for message, fields in SCHEMA.items()}
STRING_TABLE = 6


def varints(stream):
    value = shift = 0
    for byte in stream:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0
    assert shift == 0, "a varint is cut short"


def wire_fields(raw):
    """Yields (field number, integer or bytes)."""
    stream = iter(raw)
    numbers = varints(stream)
    for tag in numbers:
        assert tag & 7 in (0, 2), "pprof uses only varints and length-delimited fields"
        value = next(numbers)
        yield tag >> 3, bytes(next(stream) for _ in range(value)) if tag & 7 else value


def decode(message, raw, strings):
    found = {name: [] if repeated else {"u": 0, "i": 0, "s": ""}.get(kind)
             for name, kind, repeated in FIELDS[message]}
    for number, value in wire_fields(raw):
        name, kind, repeated = FIELDS[message][number - 1]
        if kind in FIELDS:
            values = [decode(kind, value, strings)]
        elif kind == "b":
            values = [value]
        else:
            values = list(varints(value)) if isinstance(value, bytes) else [value]
            if kind == "s":
                values = [strings[index] for index in values]
            elif kind == "i":
                values = [n - 2**64 if n >= 2**63 else n for n in values]
        if repeated:
            found[name] += values
        else:
            (found[name],) = values
    return SimpleNamespace(**found)


def by_id(items):
    table = {item.id: item for item in items}
    assert len(table) == len(items) and 0 not in table, "ids must be unique and not zero"
    return table


def read(path):
    """The profile's fields by their schema names, with strings looked up and the rules checked.

    Added for convenience: profile.types, sample.locations, sample.labels, sample.names,
    location.mapping and line.function.
    """
    raw = pathlib.Path(path).read_bytes()
    if raw.startswith(b"\x1f\x8b"):
        raw = gzip.decompress(raw)
    strings = [value.decode() for number, value in wire_fields(raw) if number == STRING_TABLE]
    assert strings[0] == ""
    profile = decode("Profile", raw, strings)
    profile.types = [f"{t.type}/{t.unit}" for t in profile.sample_type]
    mappings, locations, functions = map(by_id, (profile.mapping, profile.location,
                                                 profile.function))
    for location in profile.location:
        location.mapping = mappings[location.mapping_id] if location.mapping_id else None
        for line in location.line:
            line.function = functions[line.function_id]
    for sample in profile.sample:
        assert len(sample.value) == len(profile.types)
        sample.locations = [locations[id] for id in sample.location_id]
        sample.labels = {label.key: label.str or label.num for label in sample.label}
        sample.names = [line.function.name for place in sample.locations for line in place.line]
    return profile
