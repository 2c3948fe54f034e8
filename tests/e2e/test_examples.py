import subprocess

import pytest
from harness import BINARY, ROOT


@pytest.mark.timeout(900)
def test_the_tour_installs_and_calls_a_plugin_in_each_language(claw):
    """It builds the Rust example in the sandbox, so it needs the crate registry."""
    env = {**claw.env, "OPENCLAW_BINARY": str(BINARY)}
    tour = subprocess.run([ROOT / "examples/tour"], env=env, capture_output=True, encoding="utf-8")
    assert tour.returncode == 0, tour.stdout + tour.stderr
    for shown in [
        '"title":"Launch"',
        '"days":69',
        "-milk\n+honey",
        '["E42","42"]',
        "42 apples",
        "is not allowed",
    ]:
        assert shown in tour.stdout
    assert 1 <= int(tour.stdout.split()[-1]) <= 20
