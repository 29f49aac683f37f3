import json
import zlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evlog.cli.sync import segment
from evlog.eventlog.record import Record

# The format is a promise: this stays readable, and is what is written.
STORED = (
    b'{"evlog":1,"lines":1}\n'
    b'{"id":"5d41402abc4b2a76b971","origin":"0a1b2c3d4e5f","author":"dev","time":1772368200000000,'
    b'"offset":60,"project":"example.com/acme/shop","session":"","namespace":"base",'
    b'"trust":"user","type":"memory.added","version":1,"body":{"text":"Prices are in cents"},'
    b'"crc":"5682318f"}\n'
)


def record(body, name="5d41402abc4b2a76b971"):
    envelope = ("0a1b2c3d4e5f", "dev", 1772368200000000, 60, "example.com/acme/shop", "", "base")
    body = body if isinstance(body, bytes) else msgspec.msgpack.encode(body)
    return Record(name, *envelope, "user", "memory.added", 1, body)


def read(*files):
    assembly = segment.Assembly()
    return [found for data in files for found in assembly.records(segment.read(data).lines)]


def three():
    records = [record({"text": f"日本語\u2028{n}\r\n"}, f"id{n}") for n in range(3)]
    return records, next(segment.write(records))


def test_the_stored_form_does_not_change():
    known = record({"text": "Prices are in cents"})
    assert list(segment.write([known])) == [STORED]
    assert read(STORED) == [known]


values = st.recursive(
    st.none() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text() | st.booleans(), inner),
    max_leaves=6,
)


@given(st.lists(st.dictionaries(st.text(), values, max_size=3) | st.binary(), max_size=4))
def test_any_body_comes_back_byte_for_byte_from_valid_json(bodies):
    records = [record(body, f"id{n}") for n, body in enumerate(bodies)]
    files = list(segment.write(records))
    assert read(*files) == records
    assert all(json.loads(line) for data in files for line in data.splitlines())


@pytest.mark.parametrize("text", ["x" * 12_000_000, "\x01" * 1_900_000], ids=["long", "escaped"])
def test_a_huge_record_is_spread_over_segments_under_ten_megabytes(text):
    records = [record({"text": "before"}, "a"), record({"text": text}, "b"), record({}, "c")]
    files = list(segment.write(records))
    assert max(map(len, files)) < 10_000_000
    assert sorted(read(*reversed(files)), key=lambda found: found.id) == records


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_segment_saved_by_an_editor_reads_the_same(codec):
    records, data = three()
    saved = data.decode().replace("\n", "\r\n\r\n").encode(codec)
    assert read(saved) == records
    assert not segment.read(saved).damage


@given(st.data())
def test_a_changed_byte_costs_at_most_two_lines_and_is_never_misread(data):
    records, stored = three()
    place = data.draw(st.integers(stored.index(b"\n"), len(stored) - 2))
    changed = bytearray(stored)
    changed[place] ^= data.draw(st.integers(0x40, 0xFF))
    found = segment.read(bytes(changed))
    assert found.damage
    assert found.lines
    assert {line.record for line in found.lines} <= set(records)


def test_a_segment_cut_between_lines_is_noticed():
    _, data = three()
    found = segment.read(b"\n".join(data.splitlines()[:-1]))
    assert (len(found.lines), found.damage) == (2, "1 of its 3 lines cannot be read")


@given(st.binary())
def test_noise_is_damage(data):
    assert segment.read(data).damage


def test_a_field_from_a_later_version_is_ignored():
    text = STORED.splitlines()[1].rpartition(b',"crc"')[0] + b',"mood":"calm"'
    later = segment.join([text + b',"crc":"%08x"}' % zlib.crc32(text)])
    assert read(later) == read(STORED)
