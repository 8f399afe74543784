import pytest

from tests.support.installation import Installation, cluster_with_crds
from tests.support.made_up_node import made_up_node


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    with cluster_with_crds(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture(scope="module")
def release(cluster):
    """Installed, with no operator running."""
    return Installation(cluster, operator={"resyncSeconds": 3600})


@pytest.fixture(scope="module")
def operator(release):
    """It never resyncs, so whatever it does, it does because of a watch."""
    with release.operator() as process:
        yield process


@pytest.fixture
def site(release):
    """The module's installation, emptied after each test."""
    yield release
    release.clear()


@pytest.fixture
def node(site):
    with made_up_node(site, gpus=2) as made_up:
        yield made_up
