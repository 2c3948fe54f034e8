import pytest
from harness import Claw
from model_server import ModelServer
from package_index import Index


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def claw(tmp_path, cache):
    claw = Claw(tmp_path, cache)
    yield claw
    claw.close()


@pytest.fixture
def index(claw):
    """The only index that `claw` knows."""
    index = Index()
    claw.env.update(index.settings())
    yield index
    index.close()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
        server.shutdown()
