import json

import pytest

from roger_contract.errors import RogerError
from roger_ops import configs
from roger_wilco import channel
from tests.support.failures import refused

HOST = {"coordinatorUrl": "http://127.0.0.1:7073/", "hostId": "a", "credential": "rw_secret", "stateDir": "state/"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "host.json"


def saved(path, **changes):
    path.write_text(json.dumps(HOST | changes))
    return str(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_config_is_read_however_it_was_saved(path, encoding):
    text = json.dumps(HOST | {"stateDir": "état/"}, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    settings = configs.host(str(path))
    assert (settings.coordinator_url, settings.state_dir) == ("http://127.0.0.1:7073", str(path.parent / "état"))
    assert channel.socket_path(str(path)) == f"{settings.state_dir}/hostd.sock"


def test_paths_mean_the_same_from_every_folder(path, own_home, monkeypatch):
    assert configs.host(saved(path, stateDir="~/x/")).state_dir == str(own_home / "x")
    (own_home / "link.json").symlink_to(saved(path, caFile="../ca.pem"))
    assert configs.host("~/link.json").state_dir == str(path.parent / "state")  # a shell leaves `--config=~/…` alone
    assert channel.socket_path("~/link.json") == str(path.parent / "state/hostd.sock")
    monkeypatch.setenv("ROGER_WILCO_CONFIG", "~/link.json")
    assert (configs.host(None).state_dir, configs.host(None).ca_file) == (
        str(path.parent / "state"),
        str(path.parent.parent / "ca.pem"),
    )


def test_a_path_that_the_locale_cannot_spell_is_named(path):
    with pytest.raises(RogerError, match="this locale cannot spell the path"):
        channel.socket_path(saved(path, stateDir="\ud800"))  # half a character, which no locale can


def test_a_flag_overrides_a_variable_which_overrides_the_file(path, monkeypatch):
    monkeypatch.setenv("ROGER_WILCO_COORDINATOR_URL", "https://variable.invalid")
    assert configs.host(saved(path)).coordinator_url == "https://variable.invalid"
    assert configs.host(str(path), coordinator_url="https://flag.invalid").coordinator_url == "https://flag.invalid"
    monkeypatch.setenv("ROGER_WILCO_HOST_ID", "a b")
    with refused("bad_config", "ROGER_WILCO_HOST_ID"):
        configs.host(str(path))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b'{\n  "hostId": "a"\n  "x": 1}', "line 3, column 3"),
        (b'{"stateDir": "caf\xe9"}', "byte 17"),
        (b"[]", "one JSON object"),
        (b'{"hostId": "a", "hostId": "b"}', "hostId twice"),
        (b"[" * 100_000, "nested too deeply"),
    ],
)
def test_a_broken_file_is_named_with_the_place(path, content, words):
    path.write_bytes(content)
    for read in (configs.host, configs.coordinator, channel.socket_path):
        with refused("bad_config", str(path), words):
            read(str(path))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"stateDir": None, "state_dir": "x"}, "state_dir: no such field. Did you mean stateDir?"),
        ({"coordinatorURL": "x"}, "Did you mean coordinatorUrl?"),
        ({"hostId": None}, "hostId: Field required"),
        ({"coordinatorUrl": "http://coordinator.invalid"}, "plain HTTP"),
        ({"coordinatorUrl": "http://127.0.0.1.invalid"}, "plain HTTP"),
        ({"coordinatorUrl": "127.0.0.1:7073"}, "write a URL"),
        ({"coordinatorUrl": "http://127.0.0.1:99999"}, "coordinatorUrl"),
        ({"credential": "rw_secret\u201d"}, "credential"),
    ],
)
def test_a_wrong_key_or_value_is_named_and_the_credential_is_not(path, changes, words):
    with refused("bad_config", str(path), words) as caught:
        configs.host(saved(path, **changes))
    assert "rw_secret" not in caught.value.message


def test_the_coordinators_config(path):
    assert configs.coordinator(None).listen == "127.0.0.1:7073"
    with refused("bad_config", "No such file"):
        configs.coordinator(str(path))
    for values, words in (
        ({"policy": {"sendsPerMinut": 5}}, "Did you mean sendsPerMinute?"),
        ({"listen": "7073"}, "HOST:PORT"),
        ({"namespace": "Fleet"}, "lowercase"),
    ):
        path.write_text(json.dumps(values))
        with refused("bad_config", words):
            configs.coordinator(str(path))


@pytest.mark.parametrize("home", ["/root", "/var/root"], ids=["linux", "macos"])
def test_root_s_state_is_outside_its_home(home, monkeypatch):
    monkeypatch.setenv("HOME", home)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    assert configs.default_state_dir() == "/var/lib/roger-wilco"
