import gc

import pytest

from bayesrtl.sim import harness


def pytest_collection_finish():
    """Else the collector keeps looking through torch's million objects, and again at the exit."""
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def _unoptimized_harness():
    """Its runs here are too short to repay the compiler. The virtual board's stay optimized."""
    verilated = harness.verilated

    def unoptimized(loop, sources, top, options):
        return verilated(loop, sources, top, ["-CFLAGS", "-O0", *options])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "verilated", unoptimized)
        yield
