"""Decodes profile.proto, and checks what collectors require of every profile."""
from collections import Counter, defaultdict
from typing import Any

Fields = dict[int, list[Any]]


def read_varint(data: bytes, offset: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[offset] & 0x7F) << shift
        offset, shift = offset + 1, shift + 7
        if data[offset - 1] < 0x80:
            return value, offset


def read_fields(data: bytes) -> Fields:
    fields: Fields = defaultdict(list)
    offset = 0
    while offset < len(data):
        key, offset = read_varint(data, offset)
        value, offset = read_varint(data, offset)
        is_bytes = key & 7 == 2
        fields[key >> 3].append(data[offset:offset + value] if is_bytes else value)
        offset += value if is_bytes else 0
    return fields


def read_packed(data: bytes) -> list[int]:
    values, offset = [], 0
    while offset < len(data):
        value, offset = read_varint(data, offset)
        values.append(value)
    return values


class Profile:
    def __init__(self, data: bytes) -> None:
        top = read_fields(data)
        strings = [text.decode() for text in top[6]]
        types, samples, mappings, locations, functions = ([*map(read_fields, top[field])] for field in range(1, 6))
        assert strings[0] == ""
        for table in (mappings, locations, functions):
            assert [row[1][0] for row in table] == list(range(1, len(table) + 1)), "ids must run from 1, in order"
        self.types = [f"{strings[row[1][0]]}/{strings[row[2][0]]}" for row in types]
        self.comments = " ".join(strings[index] for index in top[13])
        self.seconds, self.duration_seconds = sum(top[9]) / 1e9, sum(top[10]) / 1e9

        lines = [read_fields(row[4][0]) for row in locations]
        places = [(strings[functions[line[1][0] - 1][2][0]], line[2][0]) for line in lines]
        self.addresses = {place: sum(row[3]) for place, row in zip(places, locations)}  # by function's name and line
        assert len(set(self.addresses.values()) - {0}) == len(locations), "each place must have an address of its own"
        self.samples = [([places[number - 1][0].split()[0] for number in read_packed(row[1][0])],
                         read_packed(row[2][0])) for row in samples]

    def totals(self, kind: str) -> Counter[str]:
        """By function, with what it calls."""
        column = [name.split("/")[0] for name in self.types].index(kind)
        totals: Counter[str] = Counter()
        for stack, values in self.samples:
            totals.update(dict.fromkeys(stack, values[column]))
        return totals
