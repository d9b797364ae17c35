"""Text to features, by a frozen encoder on the host. Each text is embedded once, and cached."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from ..golden import Encoder, InputError
from ..golden.aliases import Floats, Progress, no_progress
from ..golden.cache import cache_folder
from ..golden.files import FileSet, is_ours, locked
from .embedder import MAX_TEXT_CHARACTERS as MAX_TEXT_CHARACTERS
from .embedder import Embedder
from .encoder_graph import FILES, SETTINGS, Graph
from .encoder_store import Stored, stored

DEFAULT_ENCODER = "intfloat/e5-small-v2"  # docs/heads.md compares it with others

_PROBE, _PROBE_VALUES = "Ten samples of one weight say how sure a small chip is.", 16
_TEXTS_AT_ONCE = 512
_WORTH_A_GPU = 200_000  # characters, which take a few cores as long as importing torch does
_LOCK_SECONDS = 120
# Finer than any input format of a core, and it hides the last bits that batching changes.
_STORED_AS = np.dtype("<f2")


class _Loaded:
    """An encoder that is ready to run."""

    def __init__(self, name: str, found: Stored) -> None:
        self.name, self.found = name, found
        remedy = ". Delete that folder" if found.graph != name else ""
        self._usual = Graph(Path(found.graph), remedy) if found.graph else self._original
        probe = self.encode([_PROBE])[0]
        self.record = Encoder(name, len(probe), tuple(probe[:_PROBE_VALUES].tolist()))

    @cached_property
    def _original(self) -> Embedder:
        from .encoder_original import Original

        return Original(self.name, offline=True)  # the hub may have a newer one by now

    def encode(self, texts: Sequence[str], *, among_many: bool = False) -> Floats:
        embedder = self._original if among_many and self.found.accelerated else self._usual
        rounded = embedder.encode(texts).astype(_STORED_AS)
        if not np.isfinite(rounded).all():
            raise InputError(f"the encoder {self.name} gives NaN or enormous values")
        return rounded


_loaded = lru_cache(maxsize=1)(_Loaded)


def _load(name: Path | str, progress: Progress) -> _Loaded:
    name = str(Path(name).resolve() if Path(name).is_dir() else name)
    return _loaded(name, stored(name, progress))


def _load_recorded(encoder: Encoder, progress: Progress) -> _Loaded:
    loaded = _load(encoder.name, progress)
    found, recorded = np.array(loaded.record.probe), np.array(encoder.probe)
    same = loaded.record.width == encoder.width
    if not same or np.linalg.norm(found - recorded) > 0.02 * np.linalg.norm(recorded):
        raise InputError(f"{encoder.name} is not the encoder that the model was trained with")
    return loaded


def open_encoder(name: Path | str = DEFAULT_ENCODER) -> Encoder:
    """A sentence-transformers or Hugging Face model, by name or folder, or a saved encoder.

    One that has no pooling of its own is mean-pooled. No code from the hub is run.
    """
    return _load(name, no_progress).record


def save_encoder(
    encoder: Encoder, folder: Path | str, progress: Progress = no_progress
) -> list[Path]:
    """Write a copy that needs neither torch nor the hub, and return its files."""
    if not (graph := _load_recorded(encoder, progress).found.graph):
        raise InputError(f"{encoder.name} has no ONNX form that gives the same embeddings")
    contents = {Path(folder, name): Path(graph, name).read_bytes() for name in FILES}
    with locked(folder):
        ours = is_ours(Path(folder, SETTINGS), rb'\A\{"longest": ')
        FileSet(contents, set(contents) if ours else set()).write(folder)
    return list(contents)


def embed(texts: Sequence[str], encoder: Encoder, progress: Progress = no_progress) -> Floats:
    """`[text, encoder.width]`. Raises `InputError` if the encoder is not the recorded one."""
    texts = [" ".join(text.split()) for text in texts]
    for row, text in enumerate(texts):
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(
                f"text {row} has {len(text):,} characters, and may have {MAX_TEXT_CHARACTERS:,}"
            )
    loaded = _load_recorded(encoder, progress)
    path = cache_folder() / "embeddings" / f"{loaded.found.key}.sqlite"
    try:
        return _through_cache(texts, loaded, path, progress)
    except sqlite3.Error as error:
        raise InputError(f"cannot use the cache {path} ({error}): delete it") from error


def _through_cache(texts: list[str], loaded: _Loaded, path: Path, progress: Progress) -> Floats:
    rows = np.empty((len(texts), loaded.record.width), np.float32)
    path.parent.mkdir(0o700, parents=True, exist_ok=True)  # embeddings reveal their texts
    with closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS texts (hash BLOB PRIMARY KEY, vector BLOB)")
        missing: dict[str, list[int]] = {}
        for row, text in enumerate(texts):
            query = cache.execute("SELECT vector FROM texts WHERE hash = ?", [_hash(text)])
            if hit := query.fetchone():
                rows[row] = np.frombuffer(hit[0], _STORED_AS)
            else:
                missing.setdefault(text, []).append(row)
        queue = sorted(missing, key=len)  # texts of one length need no padding
        done, total = 0, sum(map(len, queue))
        for start in range(0, len(queue), _TEXTS_AT_ONCE):
            progress("Embedding", done, total)
            batch = queue[start : start + _TEXTS_AT_ONCE]
            vectors = loaded.encode(batch, among_many=total > _WORTH_A_GPU)
            with cache:
                for text, vector in zip(batch, vectors, strict=True):
                    rows[missing[text]] = vector
                    entry = _hash(text), vector.tobytes()
                    cache.execute("INSERT OR REPLACE INTO texts VALUES (?, ?)", entry)
            done += sum(map(len, batch))
    return rows


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
