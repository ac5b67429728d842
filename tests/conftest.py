import signal

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_raises():
    """A process that a shell starts in the background is born ignoring Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_elimination(monkeypatch):
    """Makes the quantities sample to `rtol` on graphs so small that the truth is known."""
    monkeypatch.setattr("kforest.elimination.factor.Grounded.factorise", lambda *_: None)
