import pytest

from tests.support.service import scripted_engine, serving


@pytest.fixture(scope="package")
def real(vllm, tmp_path_factory):
    """The service in front of real vLLM."""
    with serving(tmp_path_factory.mktemp("real"), "--engine", f"smol={vllm.url}") as service:
        yield service


@pytest.fixture(scope="package")
def engine(tmp_path_factory):
    with scripted_engine(tmp_path_factory.mktemp("engine"), "--reasoning-parser", "qwen3") as scripted:
        yield scripted


@pytest.fixture(scope="package")
def service(engine, tmp_path_factory):
    """The service in front of an engine that misbehaves on request."""
    with serving(tmp_path_factory.mktemp("service"), "--engine", f"m={engine.url}") as running:
        yield running
