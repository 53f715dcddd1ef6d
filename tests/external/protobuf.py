"""Protobuf by field number, with no schema and no library, so that a mistake in trimtab's schema cannot agree with
itself. A message is a dict; a list is a repeated field."""

import struct
from collections import defaultdict


def encode(message):
    out = bytearray()
    for number, values in message.items():
        for value in values if isinstance(values, list) else [] if values is None else [values]:
            if isinstance(value, float):
                out += _varint(number << 3 | 1) + struct.pack("<d", value)
            elif isinstance(value, int):
                out += _varint(number << 3) + _varint(value % (1 << 64))
            else:
                body = encode(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
                out += _varint(number << 3 | 2) + _varint(len(body)) + body
    return bytes(out)


def entries(mapping):
    return [{1: key, 2: value} for key, value in mapping.items()]


def node(amounts, labels=None, taints=()):
    """A Kubernetes Node. Each taint is a key, a value and an effect."""
    quantities = entries({name: {1: str(amount)} for name, amount in amounts.items()})
    return {
        1: {1: "template", 11: entries(labels or {})},
        2: {5: [dict(enumerate(taint, 1)) for taint in taints]},
        3: {1: quantities, 2: quantities},
    }


class Fields:
    """A message that has been received."""

    def __init__(self, data):
        self.data, self._values, at = data, defaultdict(list), 0
        while at < len(data):
            tag, at = _read_varint(data, at)
            if tag & 7 == 1:
                value, at = struct.unpack_from("<d", data, at)[0], at + 8
            else:
                value, at = _read_varint(data, at)
                if tag & 7 == 2:
                    value, at = data[at : at + value], at + value
                elif value >> 63:
                    value -= 1 << 64
            self._values[tag >> 3].append(value)

    def number(self, field):
        return (self._values[field] or [0])[-1]

    def text(self, field):
        return (self._values[field] or [b""])[-1].decode()

    def all(self, field):
        return [Fields(each) for each in self._values[field]]

    def __getitem__(self, field):
        return (self.all(field) or [Fields(b"")])[-1]

    def texts(self, field):
        return {each.text(1): each.text(2) for each in self.all(field)}

    def messages(self, field):
        return {each.text(1): each[2] for each in self.all(field)}


def _varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def _read_varint(data, at):
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1
