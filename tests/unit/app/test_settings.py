import pytest

from maskwright.cli.options import settings_from
from maskwright.engines import named_engines
from maskwright.errors import StartupError


def test_a_flag_beats_its_variable_which_beats_the_default(monkeypatch):
    monkeypatch.setenv("MASKWRIGHT_PORT", "1")
    monkeypatch.setenv("MASKWRIGHT_METRICS_PORT", "2")
    monkeypatch.setenv("MASKWRIGHT_ENGINE", "a=http://127.0.0.1:3 b=http://127.0.0.1:4")
    settings = settings_from(port=5, metrics_port=None, host=None)
    assert (settings.port, settings.metrics_port, settings.host) == (5, 2, "127.0.0.1")
    assert len(settings.engine) == 2


@pytest.mark.parametrize("token", [None, ""])
def test_without_a_token_only_loopback_is_allowed(monkeypatch, token):
    if token is not None:
        monkeypatch.setenv("MASKWRIGHT_ADMIN_TOKEN", token)
    assert settings_from(host="::1").admin_token is None
    with pytest.raises(StartupError, match="MASKWRIGHT_ADMIN_TOKEN"):
        settings_from(host="0.0.0.0")


@pytest.mark.parametrize("engine", ["http://127.0.0.1:8000", "a=127.0.0.1:8000", "=http://127.0.0.1"])
def test_an_engine_needs_a_name_and_a_url(engine):
    with pytest.raises(StartupError, match="NAME=URL"):
        settings_from(engine=[engine])


def test_a_repeated_name_gives_one_model_several_engines():
    (model,) = named_engines(["a=http://127.0.0.1:1/v1/", "a=http://127.0.0.1:2"])
    assert model.urls == ("http://127.0.0.1:1", "http://127.0.0.1:2")
