import pytest

from maskwright.grammar import Limits, Planner
from tests.support.control import Team, serving_with_keys
from tests.support.databases import BACKENDS, new_backend
from tests.support.service import scripted_engine


@pytest.fixture(scope="package")
def engine(tmp_path_factory):
    with scripted_engine(tmp_path_factory.mktemp("engine")) as engine:
        yield engine


@pytest.fixture(scope="module", params=BACKENDS)
def service(request, tmp_path_factory, engine):
    """One suite, on both back ends. Each test makes tenants of its own."""
    with serving_with_keys(tmp_path_factory.mktemp("service"), new_backend(request), engine) as service:
        yield service


@pytest.fixture
def team(service):
    return Team.create(service)


@pytest.fixture
async def planner():
    async with Planner(Limits(workers=2), lambda name, seconds: None) as planner:
        yield planner
