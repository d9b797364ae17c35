"""The noise of a dense layer whose weights are each sampled: the sum of x * sigma * eps."""

from typing import TYPE_CHECKING

import numpy as np

from .aliases import Ints
from .mixer import Keys

if TYPE_CHECKING:
    from .layer import Layer

_DRAWS_AT_ONCE = 1 << 20  # enough to hide numpy's call overhead
_FLOATS_AT_ONCE = 1 << 17  # few enough to stay in cache


class WeightNoise:
    """Which draw meets which weight is as `Mapping` says."""

    def __init__(self, layer: "Layer") -> None:
        self._spec, self._mapping, self._bias_gain = layer.spec, layer.mapping, layer.bias_gain
        self._source = layer.mapping.noise(layer.spec)
        weight, x = layer.spec.weight, layer.spec.x
        table = weight.noise_table.ravel()
        starts = layer.in_slots(layer.sigma, layer.bias_sigma)[:, : layer.mapping.stride]
        starts = starts.swapaxes(0, 1).reshape(-1, starts.shape[2]) << weight.probit.in_bits
        self._starts = starts.astype(np.min_scalar_type(table.size - 1))
        """`[row * slots + slot, fold * lanes + lane]`: where a sigma starts in `_table`."""
        reach = int(table.max()) * max(x.max, -x.min) * (layer.spec.inputs + 1)
        self._exact = np.float32 if reach < 1 << 24 else np.float64
        self._table = table.astype(self._exact)
        if self._starts.itemsize == 1:  # two bytes are looked up as quickly as one
            pairs = np.arange(1 << 16, dtype=np.uint16).view(np.uint8)
            self._table = self._table.take(pairs, mode="clip").view(f"V{2 * self._table.itemsize}")

    def add(self, sums: Ints, x: Ints, keys: Keys, index: int, of: Ints | slice) -> None:
        """The arguments are those of `Layer.sums`."""
        mapping, rows = self._mapping, np.arange(len(x))[of]
        states = self._source.states(keys, index)
        words, values, steps = self._schedule(x)
        # Passes of equal length use their noise in the same pattern, and so make one array.
        order = np.argsort(steps := steps[rows], kind="stable")
        for passes in np.split(order, np.flatnonzero(np.diff(steps[order])) + 1):
            terms = int(steps[passes[0]]) * mapping.rows
            size = max(_DRAWS_AT_ONCE // (terms * self._starts.shape[1]), 1)
            for some in np.split(passes, range(size, len(passes), size)):
                own = rows[some], slice(terms)
                sums[some] += self._sums(self._entries(words[own], states[some]), values[own])

    def _schedule(self, x: Ints) -> tuple[Ints, np.ndarray, Ints]:
        """Each row's word of `_starts` and its input, `[vector, step * rows + row]`, and the steps.

        An idle row's input is zero, and its word may be out of range.
        """
        mapping, count = self._mapping, len(x)
        stride, slots = mapping.stride, mapping.slots(self._spec)
        padded = np.zeros((count, slots, stride), self._exact)
        padded.reshape(count, -1)[:, : self._spec.inputs] = x
        queues = np.ascontiguousarray(padded.mT)
        found = np.flatnonzero(queues != 0)
        lengths = np.diff(found.searchsorted(np.arange(0, queues.size + 1, slots)))
        steps = mapping.steps(lengths.reshape(count, stride))
        depth = int(steps.max()) * mapping.copies
        busy = np.arange(depth) < lengths.reshape(count, stride, 1)
        words, values = np.zeros(busy.shape, np.int32), np.zeros(busy.shape, self._exact)
        words[busy], values[busy] = found, queues.take(found)
        words -= np.arange(0, queues.size, stride * slots, dtype=np.int32)[:, None, None]
        bias = np.arange(count), 0, lengths if mapping.dealt else steps - 1
        words[bias], values[bias] = slots - 1, self._bias_gain
        return words.mT.reshape(count, -1), values.mT.reshape(count, -1), steps

    def _entries(self, words: Ints, states: Ints) -> Ints:
        """Each draw's place in the table: `[pass, step * rows + row, fold * lanes + lane]`."""
        (passes, terms), folds = words.shape, self._mapping.folds(self._spec)
        uniform = self._source.run(states, folds * terms // self._mapping.rows)
        # A fold's lanes move as one item, since numpy is slow over a short axis.
        whole = f"V{self._mapping.lanes * uniform.itemsize}"
        moved = uniform.reshape(passes, folds, -1).view(whole).swapaxes(1, 2)
        entries = self._starts.take(words, axis=0, mode="clip")
        entries |= moved.reshape(passes, -1).view(uniform.dtype).reshape(entries.shape)
        return entries

    def _sums(self, entries: Ints, values: np.ndarray) -> Ints:
        passes, terms, width = entries.shape
        sums = np.empty((passes, 1, width), self._exact)
        size = max(_FLOATS_AT_ONCE // (terms * width), 1)
        for start in range(0, passes, size):
            some = slice(start, start + size)
            np.matmul(values[some, None], self._looked_up(entries[some]), out=sums[some])
        return sums[:, 0, : self._spec.outputs].astype(np.int64)

    def _looked_up(self, entries: Ints) -> np.ndarray:
        flat = entries.ravel()
        if flat.itemsize == 1:
            flat = (np.append(flat, flat[0]) if flat.size % 2 else flat).view(np.uint16)
        noise = self._table.take(flat, mode="clip").view(self._exact)
        return noise[: entries.size].reshape(entries.shape)
