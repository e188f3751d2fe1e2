"""Open files reopen at their position, only with trust, and a load never changes one."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import mmap
import os
import sqlite3
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, redirect_stderr, redirect_stdout

import numpy as np
import pytest

import firkin
from support import Reduces, needs_of, quiet, round_trip, run_python

FILES = ["io.RawIOBase"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


def test_a_file_needs_trust_and_the_audit_names_it(path):
    with open(path, "w") as log:
        data = firkin.dumps({"log": log})
    (finding,) = firkin.audit(io.BytesIO(data)).findings
    assert (finding.name, finding.reason) == (FILES[0], f"it opens {path} for writing")
    with pytest.raises(firkin.UntrustedError), quiet():
        firkin.loads(data)


def test_trust_in_open_files_does_not_cover_the_constructor_that_empties_them(path):
    path.write_text("precious")
    with pytest.raises(firkin.UntrustedError):
        round_trip(Reduces(io.FileIO, (str(path), "w")), trust=FILES)
    assert path.read_text() == "precious"


@pytest.mark.parametrize("mode", ["w", "w+", "x", "a", "a+", "wb", "w+b", "xb", "ab"])
def test_a_file_for_writing_keeps_what_it_had_flushed_or_not(path, mode):
    first, second = (b"one\n", b"two\n") if "b" in mode else ("one\n", "two\n")
    with open(path, mode) as original:
        original.write(first)
        with round_trip(original, trust=FILES) as copy:
            assert path.read_bytes() == b"one\n"
            assert (type(copy), copy.name, copy.mode) == (type(original), str(path), original.mode)
            copy.write(second)
        assert original.tell() == 4
    assert path.read_bytes() == b"one\ntwo\n"


@pytest.mark.parametrize("mode", ["r", "w", "x", "a", "a+"])
def test_a_load_never_creates_a_file(path, mode):
    if mode == "r":
        path.touch()
    with open(path, mode) as original:
        data = firkin.dumps({"log": original})
    path.unlink()
    with pytest.raises(firkin.IncompatibleError, match=r"\['log'\].*never creates"):
        firkin.loads(data, trust=FILES)
    assert not path.exists()


def test_a_file_that_has_shrunk_is_opened_at_its_end_with_a_warning(path):
    with open(path, "w") as original:
        original.write("a long line\n")
        data = firkin.dumps(original)
    path.write_text("a\n")
    with pytest.warns(UserWarning, match="ends before"), firkin.loads(data, trust=FILES) as copy:
        copy.write("b\n")
    assert path.read_text() == "a\nb\n"


@pytest.mark.parametrize("buffering", [0, -1])
@pytest.mark.parametrize("mode", ["rb", "r+b"])
def test_a_binary_reader_has_a_position_of_its_own(path, mode, buffering):
    path.write_bytes(bytes(range(100)))
    with open(path, mode, buffering) as original:
        original.read(7)
        with round_trip(original, trust=FILES) as copy:
            assert copy.read() == original.read() == bytes(range(7, 100))


@pytest.mark.parametrize("newline", [None, "", "\n", "\r\n"], ids=repr)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "shift_jis"])
@pytest.mark.parametrize("step", [next, io.TextIOWrapper.readline], ids=["loop", "readline"])
def test_a_text_reader_goes_on_from_any_line(path, step, encoding, newline):
    lines = (f"{'日本' * (i % 7)}{i}" + ["\r\n", "\n", "\r"][i % 3] for i in range(36))
    path.write_bytes("".join(lines).encode(encoding))
    with open(path, encoding=encoding, newline=newline) as original:
        expected = list(original)
        original.seek(0)
        original._CHUNK_SIZE = 37  # So that chunks end inside characters and line endings.
        for count in range(1, len(expected) + 1):
            assert step(original) == expected[count - 1]
            with round_trip(original, trust=FILES) as copy:
                assert list(copy) == expected[count:]


def test_a_text_writer_keeps_its_encoding_and_line_endings(path):
    with open(path, "w", encoding="utf-16", newline="\r\n", buffering=1) as original:
        original.write("é\n")
        with round_trip(original, trust=FILES) as copy:
            copy.write("ü\n")
            assert path.read_bytes() == codecs.encode("é\r\nü\r\n", "utf-16")


def test_a_relative_name_is_found_from_any_folder(path, monkeypatch):
    path.write_text("rows")
    monkeypatch.chdir(path.parent)
    with open("data") as original:
        with round_trip(original, trust=FILES) as copy:
            assert copy.name == "data"
        monkeypatch.chdir("/")
        with round_trip(original, trust=FILES) as copy:
            assert (copy.name, copy.read()) == (str(path), "rows")


def test_csv_readers_and_writers_go_on_with_their_files(path):
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, ["a", "b"], delimiter=";")
        writer.writeheader()
        writer.writerow({"a": 1, "b": "x\r\ny"})
        copy, writer = round_trip((file, writer), trust=FILES)
        writer.writerow({"a": 2, "b": "z\r\n"})
        copy.close()
    with open(path, newline="") as file:
        reader = csv.DictReader(file, delimiter=";")
        assert next(reader) == {"a": "1", "b": "x\r\ny"}
        copy, again = round_trip((file, reader), trust=FILES)
        with copy:
            assert list(again) == list(reader) == [{"a": "2", "b": "z\r\n"}]


@pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=lambda module: module.__name__)
def test_a_compressed_file_can_be_read_on_but_not_written_on(path, module):
    with module.open(path, "wt") as writer:
        writer.writelines(f"{i}\n" for i in range(5000))
        with pytest.raises(firkin.UnsavableError, match="half written"):
            firkin.dumps(writer)
    with module.open(path, "rt") as reader:
        for _ in range(3000):
            next(reader)
        with round_trip(reader, trust=FILES) as copy:
            assert list(copy) == list(reader) == [f"{i}\n" for i in range(3000, 5000)]


def test_an_archive_can_be_read_on_but_not_written_on(path):
    with zipfile.ZipFile(path, "w") as writer, pytest.raises(firkin.UnsavableError, match="half"):
        firkin.dumps(writer)
    np.savez(path, weights=np.arange(3))
    with np.load(f"{path}.npz") as arrays, round_trip(arrays, trust=needs_of(arrays)) as copy:
        assert copy["weights"].tolist() == arrays["weights"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "opener",
    [
        lambda path: open(path, "w"),  # noqa: SIM115
        lambda path: open(path, "wb"),  # noqa: SIM115
        lambda path: open(path, "w+b"),  # noqa: SIM115
        lambda path: open(path, "wb", 0),  # noqa: SIM115
        lambda path: gzip.open(path, "w"),  # noqa: SIM115
        lambda path: bz2.open(path, "w"),  # noqa: SIM115
        lambda path: lzma.open(path, "wt"),  # noqa: SIM115
        lambda path: tempfile.NamedTemporaryFile(dir=path.parent),  # noqa: SIM115
        lambda path: io.StringIO(),
        lambda path: io.BytesIO(),
    ],
    ids=["text", "bytes", "random", "raw", "gzip", "bz2", "lzma", "named", "StringIO", "BytesIO"],
)
def test_a_closed_file_comes_back_closed_with_no_trust(path, opener):
    with opener(path) as original:
        pass
    data = firkin.dumps(original)
    firkin.loads(data)
    with quiet():
        copy = firkin.loads(data)
    assert (type(copy), copy.closed) == (type(original), True)
    if type(original).__module__ != "bz2" and "lzma" not in repr(getattr(original, "buffer", "")):
        assert getattr(copy, "name", None) == getattr(original, "name", None)


@pytest.mark.parametrize("mode", ["w+", "w+b"])
@pytest.mark.parametrize(
    "make",
    [
        tempfile.TemporaryFile,
        tempfile.NamedTemporaryFile,
        lambda mode: tempfile.SpooledTemporaryFile(2, mode),  # noqa: SIM115
        lambda mode: tempfile.SpooledTemporaryFile(99, mode),  # noqa: SIM115
    ],
    ids=["unnamed", "named", "rolled", "spooled"],
)
def test_a_temporary_file_outlives_its_original(make, mode):
    text = b"scratch" if "b" in mode else "scratch"
    with make(mode) as original:
        original.write(text)
        original.seek(2)
        data, needs = firkin.dumps(original), needs_of(original)
        firkin.loads(data, trust=needs).close()
        assert original.read() == text[2:]
    with firkin.loads(data, trust=needs) as copy:
        assert copy.read() == text[2:]


def test_the_copy_of_a_temporary_folder_does_not_delete_the_original(path):
    original = tempfile.TemporaryDirectory(dir=path.parent)
    with original, open(os.path.join(original.name, "kept"), "w"):
        with pytest.warns(firkin.DroppedWarning, match="new, empty folder"):
            copy = round_trip(original, trust=["tempfile.TemporaryDirectory"])
        assert os.listdir(copy.name) == []
        copy.cleanup()
        assert os.listdir(original.name) == ["kept"]


def test_files_in_memory_load_with_no_trust():
    text, data, mapped = io.StringIO("a\r\nb", newline=""), io.BytesIO(b"abc"), mmap.mmap(-1, 4)
    text.read(1)
    data.read(1)
    mapped.write(b"xy")
    text, data, mapped = round_trip((text, data, mapped))
    assert (text.read(), data.read(), mapped.tell(), mapped[:]) == ("\r\nb", b"bc", 2, b"xy\0\0")


def test_a_writable_map_of_a_file_says_that_it_comes_back_as_a_copy(path):
    path.write_bytes(b"abc")
    with open(path, "r+b") as file:
        mapped = mmap.mmap(file.fileno(), 0)
    with mapped, pytest.warns(firkin.DroppedWarning, match="no longer reaches its file"):
        assert round_trip(mapped)[:] == b"abc"


def test_a_pipe_cannot_be_saved():
    source, sink = os.pipe()
    os.close(source)
    with open(sink, "w") as writer, pytest.raises(firkin.UnsavableError, match="pipe"):
        firkin.dumps(writer)


class Tee:
    def __init__(self):
        self.rows = (row for row in "unsavable")


def test_standard_streams_are_the_loaders_own_whatever_replaced_them(path, capsys):
    with redirect_stderr(Tee()):
        firkin.dump([sys.stdout, sys.stderr, sys.__stdout__, sys.stdout.write], path)
    check = """
        import firkin, sys
        print(firkin.load(sys.argv[1]) == [sys.stdout, sys.stderr, sys.stdout, sys.stdout.write])
        """
    assert run_python(check, path) == "True\n"
    assert round_trip(sys.stdout.buffer) is sys.stdout.buffer
    assert needs_of(sys.stdin) == ("io.TextIOBase",)


def test_a_log_is_saved_as_itself_while_output_is_redirected_to_it():
    with redirect_stdout(io.StringIO()) as log:
        print("epoch 1")
        data = firkin.dumps(log)
    assert firkin.loads(data).getvalue() == "epoch 1\n"


DATABASES = ["sqlite3.Connection", "sqlite3.Cursor", "sqlite3.Row"]


def test_a_database_in_memory_is_copied_with_its_settings():
    sqlite3.register_converter("twofold", lambda text: 2 * int(text))
    options = {"detect_types": sqlite3.PARSE_DECLTYPES, "check_same_thread": False}
    with closing(sqlite3.connect(":memory:", isolation_level=None, **options)) as db:
        db.executescript(
            "pragma foreign_keys = 1; pragma user_version = 7; create table t (n twofold);"
            "insert into t (rowid, n) values (40, 21)"
        )
        db.row_factory = sqlite3.Row
        row = db.execute("select rowid as 'the \"id\"', n from t").fetchone()
        copy, cursor, again = round_trip((db, db.cursor(), row), trust=DATABASES)
        with closing(copy):
            assert cursor.connection is copy
            assert dict(again) == dict(row) == {'the "id"': 40, "n": 42}
            assert tuple(cursor.execute("select rowid, n from t").fetchone()) == (40, 42)
            for pragma, value in (("foreign_keys", 1), ("user_version", 7)):
                assert copy.execute(f"pragma {pragma}").fetchone()[0] == value
            thread = threading.Thread(target=copy.execute, args=("delete from t",))
            thread.start()
            thread.join()
            assert (copy.execute("select * from t").fetchall(), copy.in_transaction) == ([], False)
        assert db.execute("select count(*) from t").fetchone()[0] == 1


@pytest.mark.skipif(sys.version_info < (3, 11), reason="3.10 cannot copy an open transaction")
def test_a_transaction_in_memory_is_copied_and_left_open():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("create table t (n); attach ':memory:' as more; create table more.u (n)")
        db.execute("insert into t values (1)")
        db.execute("insert into u values (2)")
        with closing(round_trip(db, trust=DATABASES)) as copy:
            assert copy.execute("select * from t, u").fetchall() == [(1, 2)]
        db.rollback()
        assert db.execute("select * from t").fetchall() == []


def test_a_database_in_a_file_is_opened_again_and_never_created(tmp_path):
    path = tmp_path / "odd? #name%.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript("create table t (n); insert into t values (1); create temp table s (n)")
        db.execute("insert into t values (2)")
        db.create_function("twice", 1, lambda n: 2 * n)
        with pytest.warns(UserWarning, match=r"not committed.*temporary tables.*\(twice\)"):
            data = firkin.dumps(db)
        assert db.in_transaction
    with closing(firkin.loads(data, trust=DATABASES)) as copy:
        assert copy.execute("select * from t").fetchall() == [(1,)]
    path.unlink()
    with pytest.raises(firkin.IncompatibleError, match="never creates"):
        firkin.loads(data, trust=DATABASES)
    assert os.listdir(tmp_path) == []


def test_another_thread_can_save_a_connection_that_it_still_may_not_use():
    with closing(sqlite3.connect(":memory:")) as db, ThreadPoolExecutor(1) as other:
        db.executescript("create table t (n); insert into t values (1)")
        data = other.submit(firkin.dumps, db).result()
        with closing(firkin.loads(data, trust=DATABASES)) as copy:
            assert copy.execute("select * from t").fetchall() == [(1,)]
            for connection in (db, copy):
                assert "same thread" in str(other.submit(connection.cursor).exception())


def test_empty_and_closed_databases_come_back_so():
    with closing(sqlite3.connect(":memory:")) as db:
        with closing(round_trip(db, trust=DATABASES)) as copy:
            copy.execute("create table t (n)")
        cursor = db.cursor()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        round_trip(cursor, trust=DATABASES).execute("select 1")
