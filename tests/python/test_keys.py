"""`firkin keygen` and `firkin trust`, and the files that they keep."""

import concurrent.futures
import re
import stat

import pytest

from commands import firkin_command, json_lines

KEYS = [f"ed25519:{number:064x}" for number in range(0xA1, 0xA9)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "new config é"))
    return tmp_path / "new config é" / "firkin"


def listed():
    return {each["key"]: each["name"] for each in json_lines(trust("list", "--json")[1])}


def trust(*args, **options):
    return firkin_command("trust", *args, **options)


def test_keygen_makes_a_private_file_and_prints_only_the_public_key(folder):
    status, output, _ = firkin_command("keygen", umask=0)
    assert status == 0
    assert re.fullmatch("ed25519:[0-9a-f]{64}\n", output)
    assert stat.S_IMODE((folder / "key.pem").stat().st_mode) == 0o600
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert listed() == {output.strip(): "your own key"}


def test_keygen_never_replaces_a_key_even_when_several_run_at_once(folder):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        runs = [*pool.map(lambda _: json_lines(firkin_command("keygen", "--json")[1]), range(4))]
    assert len({run[0]["key"] for run in runs}) == 1
    assert sum(run[0]["created"] for run in runs) == 1


def test_keygen_leaves_any_other_file_alone(folder, tmp_path):
    (tmp_path / "notes").write_text("precious")
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for name in ("notes", "link"):
        assert firkin_command("keygen", "--out", tmp_path / name)[0] == 2
    assert (tmp_path / "notes").read_text() == "precious"
    assert not (tmp_path / "nowhere").exists()


def test_a_relative_folder_is_not_taken_for_the_configuration(tmp_path):
    env = {"XDG_CONFIG_HOME": "here", "HOME": str(tmp_path / "home")}
    assert firkin_command("keygen", env=env, cwd=tmp_path)[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home/.config/firkin/key.pem").exists()
    status, _, errors = firkin_command("keygen", env={"XDG_CONFIG_HOME": "", "HOME": ""})
    assert status == 2
    assert "Set XDG_CONFIG_HOME or HOME" in errors


def test_keys_are_added_listed_and_removed(folder):
    assert trust("list")[:2] == (0, "")
    assert trust("add", KEYS[0], "--name", "Zoë")[0] == 0
    assert trust("add", "-", input=f"{KEYS[1]} # build\n".encode())[0] == 0
    assert "already" in trust("add", KEYS[0].replace("a1", "A1"))[1]
    assert listed() == {KEYS[0]: "Zoë", KEYS[1]: "build"}
    assert trust("remove", "Zoë")[0] == 0
    assert [trust("remove", KEYS[1])[0] for _ in range(2)] == [0, 1]
    assert listed() == {}


def test_keys_that_are_added_at_once_are_all_kept(folder):
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert {run[0] for run in pool.map(lambda key: trust("add", key), KEYS)} == {0}
    assert sorted(listed()) == KEYS


def test_a_name_cannot_bring_in_a_second_key(folder):
    trust("add", KEYS[0], "--name", f"alice\n{KEYS[1]}\r{KEYS[2]}")
    assert list(listed()) == KEYS[:1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_of_keys_is_read_as_editors_save_it(folder, tmp_path, encoding, end):
    text = f"# the team{end}{end}  {KEYS[0]}\t# ann {end}{KEYS[1]}"
    (tmp_path / "team").write_bytes(text.encode(encoding))
    assert trust("add", tmp_path / "team")[0] == 0
    assert listed() == {KEYS[0]: "ann", KEYS[1]: ""}
    assert "save it as UTF-8" in trust("add", "-", input=text.encode("utf-16"))[2]


@pytest.mark.parametrize("given", [KEYS[0][:-1], KEYS[0] + "0", KEYS[0][:-1] + "g", "alice", ""])
def test_what_is_not_a_key_is_refused(folder, given):
    status, _, errors = trust("add", given)
    assert status == 2
    assert "not a public key" in errors


def test_a_private_key_is_neither_trusted_nor_shown(folder):
    own = firkin_command("keygen")[1].strip()
    status, _, errors = trust("add", folder / "key.pem")
    assert status == 2
    assert "private key" in errors
    assert (folder / "key.pem").read_text().splitlines()[1] not in errors
    assert "your own key" in trust("remove", own)[2]


def test_a_bad_line_is_named_and_nothing_is_rewritten(folder):
    trust("add", KEYS[0])
    with (folder / "trusted_keys").open("a") as file:
        file.write("oops\n")
    before = (folder / "trusted_keys").read_bytes()
    assert "trusted_keys, line 3: 'oops'" in trust("add", KEYS[1])[2]
    assert (folder / "trusted_keys").read_bytes() == before
