"""A trusted signature grants a whole file, and nothing else does."""

import collections
import io
import os
import pickle
import threading

import numpy as np
import pytest
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import container
import firkin
import user_classes as user
from commands import firkin_command, json_lines
from support import run_python

pytestmark = pytest.mark.filterwarnings("error::firkin.UnsignedWarning")

Person = collections.namedtuple("Person", "key private_key")


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "config" / "firkin"


@pytest.fixture
def me(config):
    return Person(firkin_command("keygen")[1].strip(), config / "key.pem")


@pytest.fixture
def alice(config, tmp_path):
    path = tmp_path / "alice.pem"
    return Person(firkin_command("keygen", "--out", path)[1].strip(), path)


def model():
    return user.Plain(scale=lambda x: x * 3, weights=np.arange(9000.0), note="original")


def signer_of(data):
    return firkin.inspect(data).signer


def assert_untrusted(data, match=None, **options):
    with pytest.raises(firkin.UntrustedError, match=match):
        firkin.loads(data, **options)


def test_without_a_key_nothing_is_signed_or_created(config):
    assert signer_of(firkin.dumps(model())) is None
    assert not config.parent.exists()
    with pytest.raises(firkin.Error, match="firkin keygen"):
        firkin.dumps(model(), sign=True)


def test_your_own_file_just_loads_in_another_process(me, tmp_path):
    firkin.dump(model(), tmp_path / "m")
    code = "import firkin, sys; print(firkin.load(sys.argv[1]).scale(2))"
    assert run_python(code, tmp_path / "m") == "6\n"
    found = firkin.audit(tmp_path / "m")
    assert (found.safe, found.signer, found.signature) == (True, me.key, "own")
    assert "x * 3" in found.code
    assert_untrusted(firkin.dumps(model(), sign=False))


def test_what_a_signature_grants_can_still_be_listed(me, tmp_path):
    data = firkin.dumps(model())
    needs = firkin.audit(firkin.dumps(model(), sign=False)).needs
    assert firkin.audit(data, ignore_signature=True).needs == needs != ()
    for option in ("--ignore-signature", f"--write-trust={tmp_path}/trust"):
        (report,) = json_lines(firkin_command("audit", "--json", option, "-", input=data)[1])
        assert (tuple(report["needs"]), report["signature"]) == (needs, "own")


def test_a_colleague_counts_only_while_their_key_is_trusted(me, alice):
    data = firkin.dumps(model(), sign=alice.private_key)
    assert_untrusted(data, f"Signed by {alice.key}, which you do not trust")
    assert firkin.audit(data).needs == firkin.audit(firkin.dumps(model(), sign=False)).needs
    firkin_command("trust", "add", alice.key, "--name", "Alice")
    assert firkin.loads(data).scale(2) == 6
    assert "(Alice), which you trust" in repr(firkin.audit(data))
    firkin_command("trust", "remove", "Alice")
    assert_untrusted(data)


def test_a_key_can_be_trusted_for_one_call(alice, tmp_path):
    data = firkin.dumps(model(), sign=alice.private_key)
    (tmp_path / "trust").write_text(f"{alice.key}  # Alice\n")
    for trust in (alice.key, [f"{alice.key}\n"], tmp_path / "trust"):
        assert firkin.loads(data, trust=trust).scale(2) == 6
        assert firkin.audit(data, trust=trust).signature == "trusted"
    assert_untrusted(data)
    assert_untrusted(firkin.dumps(model(), metadata={"signer": alice.key}), trust=alice.key)
    with pytest.raises(firkin.Error, match="not a public key"):
        firkin.loads(data, trust=alice.key[:-2])


def test_a_signature_covers_listed_classes_that_are_used_unusually(me):
    scaler = StandardScaler()
    scaler.transform = np.log1p
    assert_untrusted(firkin.dumps(scaler, sign=False))
    assert firkin.loads(firkin.dumps(scaler)).transform is np.log1p


def test_a_signature_covers_a_need_that_shows_only_in_the_installed_class(me, monkeypatch):
    scaler = StandardScaler()
    scaler.added_later = 1
    monkeypatch.setattr(StandardScaler, "added_later", 0, raising=False)
    assert_untrusted(firkin.dumps(scaler, sign=False))
    assert firkin.loads(firkin.dumps(scaler)).added_later == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"x * 3", b"x * 4"),
        (b"original", b"replaced"),
        (np.float64(8191).tobytes(), np.float64(1).tobytes()),
        (b"0.91", b"0.99"),
    ],
    ids=["code", "text", "array", "metadata"],
)
def test_a_change_with_repaired_checksums_grants_nothing(me, old, new, tmp_path):
    data = firkin.dumps(model(), compress="none", metadata={"score": 0.91})
    forged = container.replaced(data, old, new)
    assert_untrusted(forged, "changed after it was signed")
    found = firkin.audit(forged)
    assert (found.safe, found.signer, found.signature) == (False, None, "broken")
    assert firkin.loads(forged, trust=found.needs).weights[1] == 1
    with pytest.raises(firkin.CorruptFileError, match="does not match its signature"):
        firkin.verify(forged)
    status, output, _ = firkin_command("verify", "-", input=forged)
    assert status == 1
    assert "does not match its signature" in output


def test_a_signature_cannot_be_moved_extended_or_renamed(me, alice):
    mine = firkin.dumps(model())
    hers = firkin.dumps(
        user.Plain(scale=lambda x: x, weights=np.ones(9000)), sign=alice.private_key
    )
    assert container.join(container.split(mine)) == mine
    *body, signature = container.split(mine)
    extra = (200, [container.Chunk(b"extra")])
    public = [bytes.fromhex(person.key.removeprefix("ed25519:")) for person in (alice, me)]
    for forged in (
        container.with_section(hers, *signature),
        container.join([*body, extra, signature]),
        container.join([*body, signature, extra]),
        container.join([*body, signature, signature]),
        container.join([*body, (container.SIGNATURE, [container.Chunk(b"\1")])]),
        container.join([*body, (container.SIGNATURE, [])]),
        container.replaced(hers, *public),
    ):
        assert_untrusted(forged)
        assert signer_of(forged) is None


def test_a_part_is_held_to_the_signature_too(me):
    data = firkin.dumps({"a": model(), "b": np.full(9000, 7.5)}, compress="none")
    assert firkin.loads(data, only="['a']").scale(1) == 3
    forged = container.replaced(data, np.float64(8191).tobytes(), bytes(8))
    assert_untrusted(forged, "changed after it was signed", only="['a']")


def test_what_a_signature_grants_is_never_mapped(me, tmp_path):
    firkin.dump(user.Plain(weights=np.arange(9000.0)), tmp_path / "m", compress="none")
    with pytest.warns(UserWarning, match="pass what the model needs in trust="):
        loaded = firkin.load(tmp_path / "m", mmap=True)
    assert not firkin.load(tmp_path / "m", mmap=True, trust=[user.Plain]).weights.flags.writeable
    with (tmp_path / "m").open("r+b") as file:
        file.write(bytes(50_000))
    np.testing.assert_array_equal(loaded.weights, np.arange(9000.0))


def test_a_model_that_needs_no_trust_is_loaded_and_mapped_whatever_its_signature(me, tmp_path):
    data = firkin.dumps({"note": "original", "w": np.arange(9000.0)}, compress="none")
    assert signer_of(data) == me.key
    (tmp_path / "m").write_bytes(container.replaced(data, b"original", b"replaced"))
    assert not firkin.load(tmp_path / "m", mmap=True)["w"].flags.writeable


def test_signed_bytes_depend_on_neither_threads_nor_the_kind_of_target(me, monkeypatch):
    big = {"weights": np.random.default_rng(0).random(600_000), "class": user.Plain}
    monkeypatch.setenv("FIRKIN_THREADS", "1")
    expected = firkin.dumps(big)
    monkeypatch.setenv("FIRKIN_THREADS", "4")
    reader, writer = os.pipe()

    def save():
        with open(writer, "wb") as pipe:
            firkin.dump(big, pipe)

    saver = threading.Thread(target=save)
    saver.start()
    with open(reader, "rb") as pipe:
        assert pipe.read() == expected
    saver.join()
    assert firkin.load(io.BytesIO(expected))["class"] is user.Plain


def test_a_key_is_given_as_a_path_or_as_text(alice):
    text = alice.private_key.read_text()
    for key in (str(alice.private_key), text, text.replace("\n", "\r\n").encode("utf-8-sig")):
        assert signer_of(firkin.dumps(1, sign=key)) == alice.key


def test_a_bad_key_stops_the_save_and_is_not_repeated(alice, tmp_path):
    text = alice.private_key.read_text()
    secret = text.splitlines()[1]
    for key, why in [
        (alice.key, "it is a public key"),
        (text.replace("\n", " "), "not an Ed25519 private key"),
        (text.replace("PRIVATE", "ENCRYPTED PRIVATE").replace("MC4C", "MIGb"), "passphrase"),
        (secret, "neither the path"),
        (tmp_path / "missing", "No such file"),
        (3, "sign takes"),
    ]:
        with pytest.raises((firkin.Error, FileNotFoundError, TypeError), match=why) as raised:
            firkin.dump(1, tmp_path / "m", sign=key)
        assert secret[20:] not in str(raised.value)
    assert not (tmp_path / "m").exists()


def test_a_damaged_keyring_grants_nothing_and_stops_nothing(me, alice, config):
    hers = firkin.dumps(user.Plain(a=1), sign=alice.private_key)
    me.private_key.write_text("lost")
    (config / "trusted_keys").write_text(f"{alice.key}\noops\n")
    with pytest.warns(firkin.UnsignedWarning, match="key.pem"):
        assert firkin.loads(firkin.dumps([1])) == [1]
    assert_untrusted(hers, "trusted_keys, line 2")
    assert firkin.loads(hers, trust=[user.Plain]).a == 1


def foreign(value, author):
    data = firkin.dumps(value, sign=author.private_key if author else False)
    return firkin.loads(data, trust=author.key if author else firkin.audit(data).needs)


@pytest.mark.parametrize("signed", [False, True], ids=["unsigned", "colleague"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda x: x + 1,
        lambda: user.Plain(a=1),
        lambda: FunctionTransformer(os.getcwd),
        lambda: user.Plain(inner=[user.Plain(a=2)]),
    ],
    ids=["code", "instance", "holder", "nested"],
)
def test_what_came_by_trust_from_someone_else_is_signed_only_on_request(me, alice, make, signed):
    loaded = foreign(make(), alice if signed else None)
    for part in ({"wrapped": loaded}, getattr(loaded, "inner", loaded)):
        with pytest.warns(firkin.UnsignedWarning, match="a file that you did not sign"):
            assert signer_of(firkin.dumps(part)) is None
    assert signer_of(firkin.dumps(loaded, sign=True)) == me.key
    assert signer_of(firkin.dumps(make())) == me.key


def test_a_borrowed_name_with_no_object_around_it_stays_borrowed(me):
    code = """
        import firkin, os, warnings
        warnings.simplefilter("ignore")
        loaded = firkin.loads(firkin.dumps([os.getcwd], sign=False), trust="posix.getcwd")
        print([firkin.inspect(firkin.dumps(each)).signature for each in (loaded, [os.getpid])])
    """
    assert run_python(code) == "['unsigned', 'own']\n"


def test_what_a_pickle_needed_trust_for_is_borrowed(me):
    loaded = firkin.load(io.BytesIO(pickle.dumps(user.Plain(a=1))), trust=[user.Plain])
    with pytest.warns(firkin.UnsignedWarning):
        assert signer_of(firkin.dumps(loaded)) is None


def test_your_own_model_and_one_that_needs_no_trust_are_signed_again(me, alice):
    assert signer_of(firkin.dumps(firkin.loads(firkin.dumps(model())))) == me.key
    scaler, _ = foreign([StandardScaler(), user.Plain()], alice)
    assert signer_of(firkin.dumps(scaler)) == me.key


def test_converting_never_signs(me, tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(user.Plain(a=1)))
    assert firkin_command("convert", tmp_path / "m.pkl", "-o", tmp_path / "m")[0] == 0
    assert firkin.audit(tmp_path / "m").signature == "unsigned"


def test_sample_rows_are_signed_with_the_model(me):
    data = firkin.dumps(lambda x: x * 2, sample=np.array([1.25]), compress="none")
    assert firkin.verify(data).status == "identical"
    forged = container.replaced(data, np.float64(1.25).tobytes(), bytes(8))
    assert_untrusted(forged, "changed after it was signed", verify=True)


def test_the_commands_show_the_signer(me, alice):
    data = firkin.dumps(model(), sign=alice.private_key)
    for name in ("inspect", "audit", "verify"):
        assert f"Signed by {alice.key}" in firkin_command(name, "-", input=data)[1]
        (report,) = json_lines(firkin_command(name, "--json", "-", input=data)[1])
        assert (report["signer"], report["signature"]) == (alice.key, "stranger")
    assert firkin_command("audit", "-", input=data)[0] == 1
    assert firkin_command("audit", "--trust", alice.key, "-", input=data)[0] == 0
    assert firkin_command("audit", "-", input=firkin.dumps(model()))[0] == 0
