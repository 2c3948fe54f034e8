import pytest
from faulty import Rig
from harness import LANGUAGES


@pytest.fixture
def rig(claw):
    return Rig(claw)


@pytest.fixture(params=LANGUAGES)
def language(request):
    return request.param
