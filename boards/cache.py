"""Where tools, simulator builds and synthesis results are kept, and under what names."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path

from ..golden import InputError


def cache_folder() -> Path:
    """`BAYESRTL_CACHE`, or the user's cache."""
    folder = Path(os.environ.get("BAYESRTL_CACHE") or user_cache_path("bayesrtl")).absolute()
    if " " in str(folder):
        raise InputError(
            f"Verilator cannot build in {folder}: set BAYESRTL_CACHE to a path with no spaces"
        )
    return folder


def digest(contents: Mapping[str, bytes], *settings: object) -> str:
    """A name for a cached result: it changes with any file and any setting."""
    hashed = [(name, hashlib.sha256(contents[name]).hexdigest()) for name in sorted(contents)]
    return hashlib.sha256(repr((hashed, settings)).encode()).hexdigest()[:24]
