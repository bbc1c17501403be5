"""Encodes protocol buffers field by field, for pprof files that no tool would write."""


def varint(number):
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + varint(rest) if rest else bytes([low])


def message(*fields):
    """A protocol buffer of (number, integer or bytes) pairs."""
    return b"".join(varint(number << 3) + varint(value % 2**64) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


def pprof_bytes(describe):
    """describe gets a function that puts a string into the table, and returns the other fields."""
    strings = {"": 0}
    body = describe(lambda text: strings.setdefault(str(text), len(strings)))
    return message(*body, *((6, text.encode()) for text in strings))


def make_pprof(path, describe):
    path.write_bytes(pprof_bytes(describe))
    return path
