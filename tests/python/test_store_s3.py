"""Files and stores on a real S3 server."""

import pickle
import pty
import select
import threading
import time
import traceback
import uuid

import fsspec
import joblib
import numpy as np
import pytest

import firkin
from commands import firkin_command, json_lines
from docs_support import run_examples
from remote_support import Handler, bytes_sent, first
from s3_support import BUCKET, KEY, SECRET, proxy_to, s3_server
from store_support import (
    FULL,
    assert_holds,
    assert_nothing_lost,
    kill_writers,
    put_run,
    run_of,
    write_runs,
)
from support import assert_same

pytestmark = pytest.mark.heavy

RNG = np.random.default_rng(0)
# It takes three parts to upload.
LARGE = {f"layer{i}": RNG.integers(0, 256, 500_000, dtype=np.uint8) for i in range(36)}


@pytest.fixture(scope="module")
def endpoint():
    with s3_server() as started:
        yield started


@pytest.fixture
def url(endpoint):
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture
def proxy(endpoint):
    with proxy_to(endpoint) as started:
        yield started


def objects_under(url):
    fs = fsspec.filesystem("s3")
    fs.invalidate_cache()
    return {path: fs.cat_file(path) for path in fs.find(url)}


def unfinished_uploads():
    return (
        fsspec.filesystem("s3").call_s3("list_multipart_uploads", Bucket=BUCKET).get("Uploads", [])
    )


def test_dump_and_load_and_only_the_ranges_that_are_needed(url, proxy):
    url += "/a model [1]+é%20.firkin"
    through = {"storage_options": proxy.options}
    firkin.dump("previous", url)
    firkin.dump(LARGE, url, metadata={"run": 7})
    saved = fsspec.filesystem("s3").cat_file(url)
    assert saved == firkin.dumps(LARGE, metadata={"run": 7})

    with proxy.counting() as inspecting:
        assert firkin.inspect(url, **through).metadata == {"run": 7}
    with proxy.counting() as part:
        assert_same(firkin.load(url, only="['layer9']", **through), LARGE["layer9"])
    with proxy.counting() as whole:
        assert_same(firkin.load(url, **through), LARGE)
    assert (len(inspecting), bytes_sent(inspecting)) == (2, 32 << 10)
    assert bytes_sent(part) < 540_000
    assert bytes_sent(whole) < len(saved) + 40_000


def test_a_store_fetches_only_what_is_needed_and_sends_only_what_is_new(url, proxy):
    firkin.Store(url).put("large", LARGE, {"run": 7})
    store = firkin.Store(url, storage_options=proxy.options)
    with proxy.counting() as inspecting:
        assert store.inspect("large").metadata == store.list()[0].metadata == {"run": 7}
    with proxy.counting() as part:
        assert_same(store.get("large", only="['layer9']"), LARGE["layer9"])
    with proxy.counting() as whole:
        assert_same(store.get("large"), LARGE)
    assert bytes_sent(inspecting) < 40_000
    assert bytes_sent(part) < 540_000
    assert len(whole) < 20

    before = sum(map(len, objects_under(url).values()))
    store.put("again", LARGE, {"run": 7})
    assert sum(map(len, objects_under(url).values())) < before + 2048


def test_what_is_absent_or_no_model_is_as_for_a_path(url):
    fsspec.filesystem("s3").pipe({f"{url}/empty": b"", f"{url}/old.pkl": pickle.dumps([1])})
    assert firkin.load(f"{url}/old.pkl") == [1]
    with pytest.raises(firkin.CorruptFileError, match="is empty"):
        firkin.load(f"{url}/empty")
    with pytest.raises(FileNotFoundError):
        firkin.load(f"{url}/absent")
    with pytest.raises(FileNotFoundError, match="no such bucket"):
        firkin.load("s3://absent/model")
    with pytest.raises(IsADirectoryError):
        firkin.dump(1, f"{url}/")
    with pytest.raises(firkin.NotFoundError):
        firkin.Store(f"{url}/absent", create=False)


def test_eight_dask_workers_write_at_once_beside_a_gc(url, tmp_path):
    from distributed import Client, LocalCluster

    store, count, collected = firkin.Store(url), 15 if FULL else 4, 0
    cluster = LocalCluster(
        n_workers=8,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path),
        memory_limit=None,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(8)
        pinned = list(enumerate(client.nthreads()))
        # Connecting is slow, and would spread the writers out.
        client.gather(
            [client.submit(firkin.Store.list, store, workers=[at], pure=False) for _, at in pinned]
        )
        writing = [client.submit(write_runs, store, n, count, workers=[at]) for n, at in pinned]
        while not all(each.done() for each in writing):
            collected += store.gc().packs_removed
        results = client.gather(writing)
    assert len(results) == 8
    assert collected > 0
    assert_nothing_lost(store, results)


def test_kill_9_during_put_and_gc_loses_nothing(url):
    kill_writers(url, 40 if FULL else 6)
    assert assert_holds(firkin.Store(url), {})


def is_write(request):
    return request.command in ("PUT", "POST", "DELETE")


def lose_the_reply(request):
    request.answer()
    return request.hang_up()


FAULTS = {
    "busy": lambda request: request.reply(503),
    "request lost": Handler.hang_up,
    "reply lost": lose_the_reply,
    "reply cut": lambda request: request.reply(*request.answer(), cut_at=5),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_put_happens_once_though_every_request_fails_once(url, proxy, fault):
    failed = set()

    def every_other_time(request):
        asked = request.command, request.path, request.headers["Range"], request.body
        failed.symmetric_difference_update([asked])
        return asked in failed and FAULTS[fault](request)

    proxy.fault = every_other_time
    store = firkin.Store(url, storage_options=proxy.options)
    assert [put_run(store, "run", seed) for seed in (0, 1)] == [1, 2]
    assert store.remove("run", 1) == [1]
    assert store.gc().freed > 0
    assert_same(store.get("run"), run_of(1))
    assert assert_holds(firkin.Store(url), {}) == {("run", 2): 1}


def test_a_dump_survives_the_loss_of_its_last_reply(url, proxy):
    firkin.dump("previous", url)
    proxy.fault = first(1, lose_the_reply, lambda it: it.command == "POST" and it.body)
    firkin.dump(LARGE, url, storage_options=proxy.options)
    assert_same(firkin.load(url), LARGE)


@pytest.mark.parametrize(
    ("fault", "why", "tries"),
    [
        (FAULTS["busy"], "failed 2 times.*503", 2),
        (Handler.stall, "failed 2 times.*(timed out|timeout)", 2),
        (lambda request: request.reply(507), "507", 1),
    ],
)
def test_a_server_that_stays_down_or_is_full_is_reported(
    url, proxy, monkeypatch, fault, why, tries
):
    kept = {("run", put_run(firkin.Store(url), "run", 0)): 0}
    firkin.dump("previous", f"{url}.firkin")
    monkeypatch.setenv("FIRKIN_REMOTE_ATTEMPTS", "2")
    store = firkin.Store(url, storage_options=proxy.options)
    put_run(store, "run", 0)
    proxy.fault = lambda request: request.command == "PUT" and fault(request)
    if fault is Handler.stall:
        monkeypatch.setenv("FIRKIN_REMOTE_TIMEOUT", "0.5")
    else:
        with proxy.counting() as seen, pytest.raises(firkin.StorageError, match=why):
            put_run(store, "run", 1)
        assert [each.method for each in seen].count("PUT") == tries
        with pytest.raises(firkin.StorageError, match=why):
            firkin.dump(LARGE, f"{url}.firkin", storage_options=proxy.options)
        assert not [each for each in unfinished_uploads() if each["Key"] in f"{url}.firkin"]
    with pytest.raises(firkin.StorageError, match=why):
        firkin.dump("next", f"{url}.firkin", storage_options=proxy.options)

    monkeypatch.setenv("FIRKIN_REMOTE_TIMEOUT", "120")
    assert firkin.load(f"{url}.firkin") == "previous"
    assert len(assert_holds(firkin.Store(url), kept)) == 2


def ignore_the_condition(request):
    return request.headers["If-None-Match"] and request.reply(200)


def look_and_then_write():
    together, written = threading.Barrier(8), set()

    def fault(request):
        if not request.headers["If-None-Match"]:
            return False
        if request.path in written:
            return request.reply(412)
        together.wait(100)
        written.add(request.path)
        request.answer()
        return request.reply(200)

    return fault


@pytest.mark.parametrize(
    "make_fault",
    [
        lambda: ignore_the_condition,
        look_and_then_write,
        lambda: lambda request: request.headers["If-None-Match"] and request.reply(501),
    ],
)
def test_a_server_without_sound_conditional_writes_is_refused(url, proxy, make_fault):
    firkin.Store(url).put("a", 1)
    before = objects_under(url)
    proxy.fault = make_fault()
    store = firkin.Store(url, storage_options=proxy.options)

    with pytest.raises(firkin.StorageError, match="two writers could overwrite each other"):
        store.put("a", 2)
    assert store.get("a") == 1
    assert objects_under(url) == before


def test_secrets_reach_no_error_and_no_file(url, proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = firkin.Store(url, storage_options={"key": KEY, "secret": SECRET})
    for number in range(70):
        store.put("run", number)
    files = [*objects_under(url).values(), *(it.read_bytes() for it in tmp_path.rglob("*.sqlite"))]
    assert files[-1].startswith(b"SQLite")
    assert not any(KEY.encode() in data or SECRET.encode() in data for data in files)

    wrong = "swordfish"
    echo = f"<Error><Code>Bad</Code><Message>{KEY} or {wrong} is bad</Message></Error>".encode()
    proxy.fault = lambda request: request.reply(400, body=echo)
    for place, options, error in [
        (url, {"key": KEY, "secret": wrong}, PermissionError),
        (url, {"key": KEY, "secret": wrong, **proxy.options}, firkin.StorageError),
        (url.replace("//", f"//{KEY}:{wrong}@"), None, firkin.StorageError),
    ]:
        for call in (firkin.Store, firkin.load, lambda *it, **more: firkin.dump(1, *it, **more)):
            with pytest.raises(error) as raised:
                call(place, storage_options=options)
            text = "".join(traceback.format_exception(raised.value))
            assert wrong not in text
            assert KEY not in text


def test_the_commands_take_urls(url):
    fsspec.filesystem("s3").pipe_file(f"{url}.pkl", pickle.dumps(run_of(0)))

    def run(*words):
        status, out, err = firkin_command("store", *words, "--json")
        assert status == 0, err
        return json_lines(out)

    [put] = run("put", url, "run", f"{url}.pkl", "--metric", "auc=0.9")
    assert run("list", url, "--where", "metrics.auc>0.5") == [put]
    run("export", url, "run", f"{url}.firkin")
    assert_same(firkin.load(f"{url}.firkin"), run_of(0))
    assert run("check", url)[0]["versions"] == 1
    assert run("remove", url, "run", "--all")[0]["removed"] == [1]
    assert run("gc", url)[0]["bytes_removed"] > 0
    status, _, err = firkin_command(
        "store", "list", url, env={"AWS_SECRET_ACCESS_KEY": "swordfish"}
    )
    assert (status, "403" in err, "swordfish" in err, "Traceback" in err) == (2, True, False, False)


def test_slow_work_shows_its_progress_on_a_terminal(url, proxy, tmp_path):
    firkin.Store(url).put("large", LARGE)
    proxy.fault = lambda request: "/packs/" in request.path and time.sleep(0.6)
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as shown, open(terminal, "wb") as errors:
        through = {"env": {"AWS_ENDPOINT_URL": proxy.url}, "stderr": errors}
        assert firkin_command("store", "check", url, **through)[0] == 0
        text = b""
        while select.select([shown], [], [], 1)[0]:
            text += shown.read(4096)
    assert b" of 18.0 MB" in text


def test_the_manuals_examples(endpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples("guide", 2, model={"encoder": [1]})["encoder"] == [1]
    fsspec.filesystem("s3").call_s3("create_bucket", Bucket="bucket")
    for version in (1, 2, 3):
        firkin.Store("s3://bucket/models").put("churn", [version])
    joblib.dump([0], "old.joblib")
    assert "churn" in run_examples("store", 2)["printed"]
    assert firkin.load("churn.firkin") == [3]
