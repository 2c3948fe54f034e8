import pytest
from harness import Claw


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def claw(tmp_path, cache):
    claw = Claw(tmp_path, cache)
    yield claw
    claw.close()
