"""The steps of a live module, found by running it and following its input to its output.

Symbolic tracing would stop at the first `if` on a shape, and at the libraries' own layers.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...golden import InputError
from ...golden.aliases import Floats
from .flows import Flow, follow, matches
from .libraries import LIBRARIES, OURS, Library, array, library_of
from .operations import read_call
from .steps import Activation, Dense, Step, Steps, finite, unsupported
from .windows import channels_to_front, convolution

TRACED_ROWS = 128
_MOST_VALUES, _FEWEST_ROWS = 1 << 15, 7  # of the rows that a convolution is run on
_OPTIONS = "stride", "padding", "dilation", "groups"


def _tensors(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(each)


def _parameters(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters(remove_duplicate=False))


def _read_layer(library: Library, name: str, module: nn.Module, shape: tuple[int, ...]) -> Steps:
    """A Bayesian layer on rows of `shape`. The libraries name a convolution's options as torch."""
    if "Transpose" in type(module).__name__ or getattr(module, "transposed", False):
        raise unsupported(f"{name}, a transposed convolution,")
    if (mode := getattr(module, "padding_mode", "zeros")) != "zeros":
        raise unsupported(f"{name}, with {mode} padding,")
    tensors = _parameters(module)
    bias = getattr(module, "bias", True)  # blitz keeps biases that it does not use
    layer = library.layer(name, tensors, bias=bool(bias))
    if not (kernel := library.kernel(tensors)):
        return layer
    options = {key: getattr(module, key) for key in _OPTIONS if hasattr(module, key)}
    return convolution(layer, kernel, shape, **options)


class _Tracer(TorchFunctionMode):
    """Follows every torch call outside the Bayesian layers. Inside them, each draw is `eps`."""

    def __init__(self, x: Tensor, eps: float) -> None:
        super().__init__()
        self._eps, self.precision = eps, torch.finfo(x.dtype).eps
        # A tensor is kept with its flow, so that no other can come to have its id.
        self._flows = {id(x): (x, Flow(array(x)))}
        self._modules: list[str] = []
        self._layers = 0  # how many Bayesian ones are running

    def followed(self, value: object) -> list[tuple[Tensor, Flow]]:
        """The tensors in `value` that follow from the input."""
        return [self._flows[id(t)] for t in _tensors(value) if id(t) in self._flows]

    def watch(self, path: str, module: nn.Module, stack: ExitStack) -> None:
        name = f"{path} ({type(module).__name__})" if path else type(module).__name__
        library = library_of(_parameters(module))
        sources: list[Flow] = []

        def enter(_: nn.Module, args: object, kwargs: object) -> None:
            self._modules.append(name)
            self._layers += bool(library)
            sources[:] = [flow for _, flow in self.followed((args, kwargs))]

        def leave(_: nn.Module, args: object, result: object) -> None:
            if library and sources:
                read = partial(_read_layer, library, name, module, sources[0].value.shape[1:])
                self._record(sources, name, read, next(_tensors(result)))
            self._layers -= bool(library)
            self._modules.pop()

        stack.enter_context(module.register_forward_pre_hook(enter, with_kwargs=True))
        stack.enter_context(module.register_forward_hook(leave))

    def __torch_function__(
        self, func: Any, types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        function = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        function = function.strip("_")
        if self._layers:
            if function in ("normal", "randn", "randn_like"):
                result.fill_(self._eps)
            elif function == "uniform":  # Flipout's signs
                result.fill_(1)
        elif followed := self.followed((args, kwargs)):
            name = f"{function} in {self._modules[-1]}"
            read = partial(read_call, name, function, followed[0][0], args, kwargs)
            for output in _tensors(args[0] if function == "setitem" else result):
                self._record([flow for _, flow in followed], name, read, output)
        return result

    def _spoil_views(self, changed: Tensor, name: str) -> None:
        """Their flows lack the step `name`, even if it happened to change no value in this run."""
        fault = unsupported(f"{name}, by which a value is changed in place, through a view,")
        memory = changed.untyped_storage().data_ptr()
        for key, (tensor, flow) in self._flows.items():
            if tensor is not changed and tensor.untyped_storage().data_ptr() == memory:
                self._flows[key] = tensor, Flow(flow.value, fault=flow.fault or fault)

    def _record(self, sources: list[Flow], name: str, read: Callable[[], Steps], y: Tensor) -> None:
        if y.is_floating_point():
            self.precision = max(self.precision, torch.finfo(y.dtype).eps)
        flow = follow(sources, name, read, array(y), self.precision, self._expect)
        if id(y) in self._flows and (flow.fault or flow.steps[-1] != Activation(name, "identity")):
            self._spoil_views(y, name)
        self._flows[id(y)] = y, flow

    def _expect(self, step: Step, x: Floats) -> Floats:
        if not isinstance(step, Dense):
            return step(x)
        if step.library == OURS.name and not step.conv:  # it draws each output, and no weight
            return step(x) + self._eps * step.std(x)
        return step(x, self._eps)


def trace(module: nn.Module, rows: Floats) -> tuple[Step, ...]:
    """What `module` does in evaluation mode to scaled `rows`, in a shape that it takes.

    It runs once with every draw 0, which checks the means, and on other rows with every draw 1,
    which checks the sigmas. Its modes and torch's generator are restored.
    """
    if isinstance(module, torch.jit.ScriptModule):
        raise InputError("a TorchScript module cannot be followed: pass the module that it scripts")
    for name, parameter in module.named_parameters():
        finite(name, array(parameter))
    count, failures = TRACED_ROWS, []
    if any(parameter.ndim > 2 for parameter in module.parameters()):
        count = int(np.clip(_MOST_VALUES // rows[0].size, _FEWEST_ROWS, count))
    both = np.stack([np.resize(rows[half::2], (count, *rows.shape[1:])) for half in range(2)])
    for moves, (first, second) in _forms(both):
        try:
            steps = _run(module, first, 0.0)
        except _Failed as failure:
            failures.append(failure)
        else:
            _require_same(steps, _run(module, second, 1.0))
            return *moves, *steps
    raise failures[0]


def _forms(both: Floats) -> Iterator[tuple[tuple[Step, ...], Floats]]:
    """Two batches as they are, flat, with one channel, and with their last axis as channels."""
    yield (), both
    yield (), both.reshape(*both.shape[:2], -1)
    yield (), both[:, :, None]
    if both.ndim > 3:
        yield (channels_to_front(both.shape[2:]),), np.moveaxis(both, -1, 2).copy()


def _require_same(steps: Sequence[Step], again: Sequence[Step]) -> None:
    if [step.name for step in steps] != [step.name for step in again]:
        raise unsupported("a module whose layers depend on its input's values")
    for step, other in zip(steps, again, strict=True):
        if not all(map(np.array_equal, vars(step).values(), vars(other).values())):
            known = ", ".join(sorted({library.name for library in LIBRARIES}))
            raise InputError(
                f"{step.name} has other weights in each run, and is no Bayesian layer of {known}"
            )


class _Failed(InputError):
    """The module itself raised an error."""


def _run(module: nn.Module, rows: Floats, eps: float) -> tuple[Step, ...]:
    like = next((p for p in module.parameters() if p.is_floating_point()), torch.empty(0))
    x = torch.tensor(rows).to(like)
    tracer = _Tracer(x, eps)
    with ExitStack() as stack:
        for path, each in module.named_modules():
            tracer.watch(path, each, stack)
            stack.callback(setattr, each, "training", each.training)
        module.eval()
        try:
            with torch.no_grad(), torch.random.fork_rng(devices=[]), tracer:
                torch.default_generator.manual_seed(int(eps))  # unknown noise must differ
                result = module(x)
        except (AssertionError, RuntimeError, ValueError, TypeError, IndexError) as error:
            raise _Failed(f"the module fails on rows of shape {rows.shape[1:]}: {error}") from error

    outputs = tracer.followed(result)
    if len(outputs) != 1:
        raise InputError(
            f"the module returns {len(outputs)} tensors that follow from its input by torch's "
            "functions, and must return one. Beside it, it may return its KL divergence"
        )
    ((tensor, flow),) = outputs
    if flow.fault:
        raise flow.fault
    if not matches(flow.value.reshape(len(rows), -1), array(tensor), tracer.precision):
        raise unsupported("a module that changes its output in place, through a view,")
    return flow.steps
