import logging
import pickle
from urllib.parse import urlsplit

import pytest
from zoo.chat_server import Raw, refuses

from rewardproof import RewardproofError
from rewardproof.models import Endpoint
from rewardproof.models.credentials import Credentials

KEY = "sk-very/secret-123"


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """All that a client library might read."""
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    (tmp_path / "netrc").write_text("default login private password private\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private")
    monkeypatch.setenv("MY_KEY", KEY)


def test_a_host_gets_only_the_key_that_was_named(serve):
    server = serve(["hi", "hi", "hi", refuses(401, "no key")])
    for name in (None, "MY_KEY", "OPENAI_API_KEY"):
        Endpoint("m", server.url, api_key_env=name).run("hi")
    assert [each["Authorization"] for each in server.headers] == [None, f"Bearer {KEY}", "Bearer private-API_KEY"]
    assert "".join(map(str, server.headers)).count("private") == 1
    with pytest.raises(RewardproofError, match=r"No key was sent.*--api-key-env"):
        Endpoint("m", server.url).run("hi")


@pytest.mark.parametrize(
    ("url", "count"),
    [
        ("https://api.openai.com/v1", 3),
        ("https://EU.api.openai.com/v1", 3),
        ("http://api.openai.com/v1", 0),
        ("https://api.openai.com.example/v1", 0),
        ("https://myapi.openai.com/v1", 0),
        ("https://gateway.example/api.openai.com", 0),
    ],
)
def test_openai_s_variables_are_for_openai_alone(url, count):
    assert str(Credentials(urlsplit(url), None).headers).count("private") == count


def test_a_key_is_never_shown(serve):
    escaped = KEY.replace("/", r"\/")
    server = serve([f"your key is {KEY}", Raw(401, f'{{"error": {{"message": "bad key {escaped}"}}}}')])
    model = Endpoint("m", server.url, api_key_env="MY_KEY")
    said = model.run("hi").completion
    with pytest.raises(RewardproofError, match=r"401: bad key \[hidden\]") as refused:
        pickle.loads(pickle.dumps(model)).run("hi")
    assert [each["Authorization"] for each in server.headers] == [f"Bearer {KEY}"] * 2
    assert "secret" not in f"{said} {refused.value} {model} {model.describe()} {pickle.dumps(model)}"


def test_a_secret_in_the_url_is_sent_and_never_logged(serve, caplog):
    caplog.set_level(logging.DEBUG)
    server = serve(["On 2024-10-21.", refuses(401, "me:secret1 is not known, nor is secret-2")])
    model = Endpoint("m", server.url.replace("//", "//me:secret1@") + "?api-version=2024-10-21&key=secret-2")
    assert model.run("When?").completion == "On 2024-10-21."
    with pytest.raises(RewardproofError) as refused:
        model.run("hi")
    assert server.paths[0].endswith("key=secret-2") and server.headers[0]["Authorization"].startswith("Basic ")
    assert "secret" not in f"{caplog.text} {refused.value} {model} {model.weights()}"


def test_only_the_named_address_is_asked(serve, monkeypatch):
    other = serve(["elsewhere"])
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(RewardproofError, match="307"):
        Endpoint("m", serve([Raw(307, headers=(("Location", f"{other.url}/chat/completions"),))]).url).run("hi")
    with pytest.raises(RewardproofError, match="base URL"):
        Endpoint("m", "")
    assert not other.requests
