import os

import pytest
from published import PACKAGES, check, install


@pytest.mark.skipif(
    not os.environ.get("OPENCLAW_TEST_PUBLISHED"),
    reason="installs third-party plugins for some minutes; set OPENCLAW_TEST_PUBLISHED=1",
)
@pytest.mark.timeout(900)
@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package["id"])
def test_a_published_plugin_registers_what_it_should_and_works_offline(claw, package):
    check(claw, package, install(claw, package))
