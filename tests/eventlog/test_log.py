"""The log as its callers see it: appending, reading, cursors and ids."""

import itertools
import os
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import lmdb
import msgspec
import pytest
from harm import log_file
from histories import record
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

from evlog.eventlog import events
from evlog.eventlog.errors import DamagedError
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.record import Record, make_id, pack, unpack
from evlog.eventlog.recorder import Recorder
from evlog.eventlog.storage import generation

# So few ids that many repeat, and types and bodies that mean nothing here.
records = st.builds(
    Record,
    id=st.integers(0, 25).map(lambda number: make_id(str(number))),
    time=st.integers(-(2**63), 2**63 - 1),
    offset=st.integers(-720, 840),
    version=st.integers(1, 99),
    type=st.sampled_from(["memory.added", "acme.deployed", "未来"]),
    body=st.binary(max_size=40) | st.integers(2000, 9000).map(bytes),
)
_stores = itertools.count()


def note(number, size=10):
    return record(events.MemoryAdded("x" * size), str(number))


@given(batches=st.lists(st.lists(records, max_size=6), max_size=5), data=st.data())
def test_the_log_is_the_first_record_of_each_id_under_its_byte_offset(tmp_path, batches, data):
    log = Log(Home(str(tmp_path / str(next(_stores)))))
    first, acknowledged = {}, []
    for batch in batches:
        assert log.unknown(batch) == [r for r in batch if r.id not in first]
        acknowledged += log.append(batch)
        for each in batch:
            first.setdefault(each.id, each)
    entries = list(log.read())
    offsets = [0, *itertools.accumulate(len(pack(r)) for r in first.values())]
    assert entries == acknowledged
    assert [entry.record for entry in entries] == list(first.values())
    assert [*(entry.cursor for entry in entries), log.head()] == offsets
    assert log.find([*first, make_id("absent")]) == entries == log.at(offsets)

    start = data.draw(st.integers(0, offsets[-1] + 5) | st.sampled_from(offsets))
    limit = data.draw(st.integers(1, 4))
    later, earlier = [e for e in entries if e.cursor >= start], offsets[:-1]
    assert list(log.read(start)) == later
    batch = log.batch(start, limit)
    assert batch.entries + list(log.read(batch.end)) == later
    assert len(batch.entries) == min(limit, len(later))
    earlier = [cursor for cursor in earlier if cursor < start]
    assert log.back(start, limit) == (earlier[-limit] if len(earlier) >= limit else 0)


@given(each=records, data=st.data())
def test_a_record_comes_back_whole_or_not_at_all(each, data):
    stored = bytearray(pack(each))
    assert unpack(bytes(stored)) == each
    with pytest.raises(DamagedError):
        unpack(bytes(stored[: data.draw(st.integers(0, len(stored) - 1))]))
    stored[data.draw(st.integers(0, len(stored) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    with pytest.raises(DamagedError):
        unpack(bytes(stored))


def test_what_a_later_release_may_add_is_tolerated():
    body = msgspec.msgpack.encode({"text": "Hello", "mood": "bright"})
    known = replace(note(1), body=body)
    longer = msgspec.msgpack.encode([*astuple(known), "one more field"])
    assert unpack(zlib.crc32(longer).to_bytes(4, "big") + longer) == known
    assert events.decode(known) == events.MemoryAdded("Hello")
    assert events.decode(replace(known, version=2)) is None
    assert events.decode(replace(known, type="acme.deployed")) is None


def test_an_id_comes_from_the_sources_key_or_else_is_new(home):
    recorder, event = Recorder(home), events.MemoryAdded("Hello")
    keyed = [recorder.record(event, key="toolu_1", time=time) for time in (1, 2)]
    loose = [recorder.record(event, time=1) for _ in range(2)]
    assert [entry.record for entry in Log(home).append(keyed + loose)] == [keyed[0], *loose]
    assert make_id("a", "bc") != make_id("ab", "c")


def test_an_append_that_fails_adds_nothing(home):
    log = Log(home)
    with pytest.raises(OverflowError):
        log.append([note(1), replace(note(2), time=2**70)])
    assert (list(log.read()), log.head()) == ([], 0)
    assert len(log.append([note(1)])) == 1


def test_a_reader_holds_up_no_writer_and_sees_what_it_adds(home):
    log = Log(home, wait=1)
    log.append(note(n, 1_000_000) for n in range(7))  # More than one batch.
    reader = log.read()
    next(reader)
    log.append([note("late")])
    assert [entry.record.id for entry in reader][-1] == make_id("late")


def test_one_append_may_outgrow_the_map_several_times(home, monkeypatch):
    monkeypatch.setattr(generation, "_MAP_STEP", 64 << 10)
    big = [note(n, 100_000) for n in range(20)]
    assert [entry.record for entry in Log(home).append(big)] == big
    assert [entry.record for entry in Log(home).read()] == big


def test_a_file_that_is_extended_to_its_map_does_not_grow_with_each_write(home, monkeypatch):
    """Windows does that to a file which is opened for writing."""
    real_open = lmdb.open

    def open_as_on_windows(path, **options):
        env = real_open(path, **options)
        if not options["readonly"]:
            os.truncate(os.path.join(path, "data.mdb"), env.info()["map_size"])
        return env

    monkeypatch.setattr(lmdb, "open", open_as_on_windows)
    for n in range(20):
        Log(home).append([note(n)])
    assert log_file(home).stat().st_size == 16 << 20

    os.truncate(log_file(home), 20 * (64 << 20))  # As version 0.1 left it.
    Log(home).append([note(20)])
    assert log_file(home).stat().st_size == 16 << 20
    assert [entry.record for entry in Log(home).read()] == [note(n) for n in range(21)]


def test_threads_with_a_log_each_share_one_process(home):
    def work(number):
        Log(Home()).append([note(number)])
        return Log(Home()).find([make_id(str(number))])[0].record

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(30))) == [note(n) for n in range(30)]


WRITER = """
import sys
from evlog.eventlog import events
from evlog.eventlog.storage import generation
from evlog.eventlog.home import Home
from evlog.eventlog.log import Log
from evlog.eventlog.recorder import Recorder

generation._MAP_STEP = 64 << 10
sys.stdin.read()
log, recorder = Log(Home()), Recorder(Home())
for n in range(12):
    own = recorder.record(events.MemoryAdded("x " * 40_000, order=n), session=sys.argv[1])
    for entry in log.append([own, recorder.record(events.MemoryAdded("all"), key=str(n))]):
        print(entry.cursor, entry.record.id)
"""


def test_many_processes_create_the_log_and_grow_a_tiny_map_together(home):
    writers = [
        subprocess.Popen(
            [sys.executable, "-I", "-c", WRITER, str(n)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for n in range(6)
    ]
    for writer in writers:
        writer.stdin.close()
    acknowledged = []
    for writer in writers:
        with writer:
            acknowledged += writer.stdout.read().splitlines()
        assert writer.returncode == 0
    entries = list(Log(home).read())
    assert len(entries) == 6 * 12 + 12
    assert sorted(acknowledged) == sorted(f"{e.cursor} {e.record.id}" for e in entries)
    assert len({entry.record.origin for entry in entries}) == 1
    for n in range(6):
        own = [events.decode(e.record).order for e in entries if e.record.session == str(n)]
        assert own == list(range(12))
