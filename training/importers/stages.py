"""A chain of steps, exactly, as layers with a ReLU between each two and their pools behind them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from ...golden import Convolution, FloatLayer, InputError, Pool
from ...golden.aliases import Floats, Ints
from ...golden.geometry import MAX_POOLS
from .steps import Activation, Affine, Dense, Pooling, Reorder, Step, unsupported


@dataclass(frozen=True, eq=False)
class Stage:
    """A layer, and what is done to its input after the last ReLU and pools."""

    before: Affine
    layer: Dense
    channels_first: bool = False
    """Whether `before` has the channels first. Only the network's input can."""

    def take(self, x: Floats) -> Floats:
        """The layer's input."""
        x = self.before(x)
        if not self.channels_first:
            return x
        return x.reshape(len(x), self.layer.channels, -1).swapaxes(1, 2).reshape(x.shape)


def identity(width: int) -> Affine:
    return Affine("", np.ones(width), np.zeros(width))


def posterior_of(layers: Sequence[Dense]) -> tuple[FloatLayer, ...]:
    return tuple(k.to_golden(relu=index < len(layers)) for index, k in enumerate(layers, 1))


def stages_of(steps: Sequence[Step], scaling: Affine) -> tuple[list[Stage], Activation | None]:
    """The same network on raw rows, exactly, and the softmax or sigmoid that it ends in."""
    steps, channels_first = _without_reorders(steps)
    stages: list[Stage] = []
    ending = None
    before: Affine | None = scaling  # None between a layer and its ReLU
    for step in steps:
        if isinstance(step, Activation) and step.kind == "identity":
            continue
        if ending:
            raise unsupported(f"{ending.name}, before the network's end,")
        width = before.takes if before else stages[-1].layer.gives
        if isinstance(step, Activation):
            if before is None and step.kind == "relu":
                before = identity(width)
            elif before is None:
                ending = step
            elif step.kind != "relu" or not stages or before.name:  # a second ReLU does nothing
                raise unsupported(f"{step.name}, which follows no dense layer or convolution,")
            continue
        if isinstance(step, Pooling):
            step = _on_map(stages[-1].layer.conv if stages else None, step)
            layer = _with_pool(stages[-1].layer, step, activated=bool(before))
            stages[-1] = replace(stages[-1], layer=layer)
            before = before and _through_pool(before, step, layer)
            continue
        assert not isinstance(step, Reorder)
        _require_takes(step, width)
        if before is None:
            stages[-1] = replace(stages[-1], layer=_then(stages[-1].layer, step))
        elif isinstance(step, Affine):
            before = before.then(step)
        else:
            last = stages[-1].layer.conv if stages else None
            if stages and step.conv and (not last or last.pooled != step.conv.size):
                raise unsupported(f"{step.name}, whose map is not a convolution's as it was given,")
            stages.append(Stage(before, step, channels_first and not stages))
            before = None
    if not stages:
        raise InputError("the network has no dense layer")
    if stages[-1].layer.conv:
        raise InputError(f"the last layer, {stages[-1].layer.name}, must be dense")
    if before:
        raise unsupported(f"a ReLU after the last layer, {stages[-1].layer.name},")
    return stages, ending


def _require_takes(step: Dense | Affine, count: int) -> None:
    if step.takes != count:
        raise InputError(f"{step.name} takes {step.takes:,} values, but gets {count:,}")


def by_channel(step: Affine, channels: int) -> tuple[Floats, Floats]:
    """The scale and the shift of each channel of a map."""
    both = np.stack([step.scale, step.shift]).reshape(2, -1, channels)
    if not np.allclose(both, both[:, :1]):
        raise unsupported(f"{step.name}, which differs between the positions of a map,")
    return both[0, 0], both[1, 0]


def _without_reorders(steps: Sequence[Step]) -> tuple[list[Step], bool]:
    """The steps on maps whose channels stay last, and whether the input's must first move there.

    A flatten of torch's planes is a reordering, which the dense layer after it takes in.
    """
    kept: list[Step] = []
    index: Ints | None = None  # where each of the foreign network's values lies
    started, channels_first, last = False, False, ""
    for step in steps:
        if isinstance(step, Reorder):
            index, last = step.index if index is None else index[step.index], step.name
            index = None if np.array_equal(index, np.arange(len(index))) else index
            continue
        if index is not None and not isinstance(step, Activation):
            if isinstance(step, Pooling) or (isinstance(step, Dense) and step.conv):
                if started or not _moves_channels_last(index, step):
                    raise unsupported(f"{step.name}, which takes a map with its axes moved,")
                channels_first, index = True, None
            else:
                step = _taking(step, np.argsort(index))
                index = None if isinstance(step, Dense) else index
        started |= isinstance(step, Dense)
        kept.append(step)
    layers = [step for step in kept if isinstance(step, Dense)]
    if index is not None and layers and not layers[-1].conv:
        raise unsupported(f"{last}, which reorders the outputs,")
    return kept, channels_first


def _moves_channels_last(index: Ints, step: Dense | Pooling) -> bool:
    channels = step.channels if isinstance(step, Dense) else len(index) // prod(step.size)
    planes = Reorder.moving("", (channels, len(index) // channels), 0, -1)
    return np.array_equal(index, planes.index)


def _taking(step: Dense | Affine, places: Ints) -> Dense | Affine:
    """`step` on values of which number i was its own number `places[i]`."""
    _require_takes(step, len(places))
    if isinstance(step, Affine):
        return Affine(step.name, step.scale[places], step.shift[places])
    return replace(step, mu=step.mu[places], sigma=step.sigma[places])


def _on_map(conv: Convolution | None, step: Pooling) -> Pooling:
    """A global pool may see the map in another shape, as in `x.flatten(2).mean(2)`."""
    if conv and conv.pooled == step.size:
        return step
    whole = (step.pool.kernel, step.pool.padding) == (step.size, (0, 0))
    if not (conv and whole and prod(conv.pooled) == prod(step.size)):
        raise unsupported(f"{step.name}, which does not pool a convolution's map,")
    return Pooling(step.name, conv.pooled, Pool(conv.pooled, kind=step.pool.kind))


def _with_pool(layer: Dense, step: Pooling, *, activated: bool) -> Dense:
    assert layer.conv
    if step.pool.area == 1 and step.pool.over(step.size) == step.size:
        return layer
    if step.pool.kind == "average" and not activated:
        raise unsupported(f"{step.name}, an average that is taken before the ReLU,")
    if len(layer.conv.pools) == MAX_POOLS:
        raise unsupported(f"{step.name}, after {MAX_POOLS} other pools,")
    return replace(layer, conv=replace(layer.conv, pools=(*layer.conv.pools, step.pool)))


def _through_pool(before: Affine, step: Pooling, layer: Dense) -> Affine:
    """What gives the same after the pool as `before` did before it."""
    scale, shift = by_channel(before, layer.outputs)
    if step.pool.kind == "max" and (scale < 0).any():
        raise unsupported(f"{before.name}, whose negative scale makes a minimum of {step.name},")
    if step.pool.kind == "average" and any(step.pool.padding) and shift.any():
        raise unsupported(f"{before.name}, whose shift the padding of {step.name} lacks,")
    positions = prod(step.pool.over(step.size))
    return Affine(before.name, np.tile(scale, positions), np.tile(shift, positions))


def _then(layer: Dense, step: Affine | Dense) -> Dense:
    if isinstance(step, Affine):
        scale, shift = by_channel(step, layer.outputs)
        if layer.conv and layer.conv.pools and (scale < 0).any():
            raise unsupported(f"{step.name}, whose negative scale follows a max pool,")
        return replace(
            layer,
            mu=layer.mu * scale,
            sigma=layer.sigma * np.abs(scale),
            bias_mu=layer.bias_mu * scale + shift,
            bias_sigma=layer.bias_sigma * np.abs(scale),
        )
    if layer.bayesian or step.bayesian or layer.conv or step.conv:
        raise unsupported(f"{step.name}, which follows {layer.name} with no ReLU between them,")
    return Dense.plain(step.name, layer.mu @ step.mu, step(layer.bias_mu))


def with_two_logits(stage: Stage) -> Stage:
    """A sigmoid's one logit z as the two of a softmax, -z/2 and z/2, each with half the noise."""
    k, means, sigmas = stage.layer, np.array([-0.5, 0.5]), np.sqrt([0.5, 0.5])
    moments = k.mu * means, k.sigma * sigmas, k.bias_mu * means, k.bias_sigma * sigmas
    return replace(stage, layer=Dense(*moments, name=k.name, library=k.library))
