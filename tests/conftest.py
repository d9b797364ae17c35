import gc


def pytest_collection_finish():
    """Else the collector keeps looking through torch's million objects, and again at the exit."""
    gc.freeze()
    gc.set_threshold(100_000)
