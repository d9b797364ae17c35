"""The search for the narrowest formats that keep a network's accuracy and uncertainty."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import inf

from ..golden import CheckError, InputError, Model
from .budget import memory_needed
from .calibration import weight_formats
from .judge import Judge, Verdict
from .quantizer import Quantized, Quantizer, Widths
from .recipe import Quantization

_FIELDS = ("mu_bits", "sigma_bits", "activation_bits")
_FIRST_BITS = 4
_STD_MARGIN = 0.5  # new rows, and the hardware's own noise, must stay within the tolerance too
_GAIN_PER_ROUND = 0.6
_LEAST_GAIN = 0.05
_TUNABLE_STD_ERROR = 0.3
_TRIMS = (1 / 8, 1 / 16, 1 / 32, 1 / 64)  # octaves: more than that calls for wider formats


def _changed(widths: list[Widths], index: int, name: str, bits: int) -> list[Widths]:
    layer = replace(widths[index], **{name: getattr(widths[index], name) + bits})
    return [*widths[:index], layer, *widths[index + 1 :]]


class FormatSearch:
    """Starts from the narrowest widths, and adds bits where they win back the most."""

    def __init__(
        self, quantizer: Quantizer, judge: Judge, settings: Quantization, memory_bits: int
    ) -> None:
        self._quantizer, self._judge = quantizer, judge
        self._settings, self._memory_bits = settings, memory_bits
        self._fault = ""
        self._divergences: dict[tuple[Widths, ...], float] = {}
        self._widths = self._start(settings.least_bits)
        if self._memory(self._widths) > memory_bits:
            self._widths = self._start(_FIRST_BITS)

    def _start(self, bits: int) -> list[Widths]:
        widths = []
        for fixed in self._quantizer.formats:
            least, mu_bits = fixed.narrowest, fixed.mu_bits or bits
            if not weight_formats(fixed, mu_bits, least.sigma_bits):
                mu_bits = least.mu_bits
            widths.append(Widths(mu_bits, least.sigma_bits, fixed.activation_bits or bits))
        return widths

    def run(
        self,
        fine_tune: Callable[[Quantized], None],
        deploy: Callable[[Quantized], tuple[Model, list[float]]],
    ) -> Model:
        """The first model that passes. Raises `CheckError` if none does.

        `deploy` makes a network's model, and gives the `std_errors` of its bit-exact outputs.
        """
        for network in self._candidates(fine_tune):
            model, std_errors = deploy(network)
            self._fault = self._fault_of(Verdict(std_errors), 1.0)
            if not self._fault:
                return model
        raise self._failure(self._fault)

    def _candidates(self, fine_tune: Callable[[Quantized], None]) -> Iterator[Quantized]:
        """Ever wider networks that pass with a margin, and at last the widest that only passes."""
        fallback, hopeless = None, self._judge.task.hopeless
        if hopeless < inf and self._divergence(self._widths) > hopeless:
            self._widen(hopeless)
        while True:
            network = self._quantizer(self._widths)
            if self._beyond_tuning(network) and self._widen():
                continue
            fine_tune(network)
            verdict = self._trim(network)
            self._fault = self._fault_of(verdict, 1.0)
            if not self._fault_of(verdict, _STD_MARGIN):
                yield network
            elif not self._fault:
                fallback = network
            if not self._widen(last_resort=not fallback):
                break
        if fallback:
            yield fallback

    def _beyond_tuning(self, network: Quantized) -> bool:
        if not any(self._wider()):
            return False
        limit = max(_TUNABLE_STD_ERROR, 3 * self._settings.std_tolerance)
        return self._judge.verdict(network.layers, limit).std_error > limit

    def _trim(self, network: Quantized) -> Verdict:
        """Scale all sigmas by the one factor that centres the errors of the standard deviation.

        Rounding adds noise of its own, which sigma should leave room for.
        """
        verdict = self._judge.verdict(network.layers)
        for move in _TRIMS:
            if verdict.std_error <= self._settings.std_tolerance * _STD_MARGIN / 2:
                break
            too_wide = max(verdict.std_errors) + min(verdict.std_errors) > 0
            factor = 2.0 ** (-move if too_wide else move)
            network.scale_sigma(factor)
            trial = self._judge.verdict(network.layers, verdict.std_error)
            if trial.std_error < verdict.std_error:
                verdict = trial
            else:
                network.scale_sigma(1 / factor)
        return verdict

    def _failure(self, fault: str) -> CheckError:
        """The error for a `fault` that remains, with the layer that loses most by itself."""
        floats, layers = self._quantizer.float_layers, self._quantizer(self._widths).layers
        losses = [
            self._judge.divergence([*floats[:index], layer, *floats[index + 1 :]])
            for index, layer in enumerate(layers)
        ]
        worst = losses.index(max(losses))
        return CheckError(
            f"quantization {fault}. Layer {worst} ({self._widths[worst]}) loses most, and the "
            f"weights take {self._memory(self._widths):,} of {self._memory_bits:,} bits. Use a "
            "smaller network or a larger part, fix fewer formats, or raise the tolerance"
        )

    def _fault_of(self, verdict: Verdict, std_margin: float) -> str:
        std, accuracy = self._settings.std_tolerance, self._settings.accuracy_tolerance
        if not verdict.std_error <= std * std_margin:
            return (
                f"moves the predictive standard deviation by {verdict.std_error:.1%}, "
                f"and may move it by {std:.1%}"
            )
        if not verdict.accuracy_loss <= accuracy:
            metric = self._judge.task.metric
            return f"loses {verdict.accuracy_loss:.2%} of {metric}, and may lose {accuracy:.2%}"
        return ""

    def _widen(self, goal: float | None = None, *, last_resort: bool = False) -> bool:
        """Add bits, one at a time, until the divergence is down to `goal`. False if none helps.

        A bit may pay only together with a later one, so those that gain nothing go afterwards.
        As a `last_resort` they stay, if no others are left.
        """
        start = self._widths
        goal = self._divergence(start) * _GAIN_PER_ROUND if goal is None else goal
        while options := list(self._options()):
            reached, self._widths = min(options, key=lambda option: option[0])
            if reached <= goal:
                break
        pruned = self._pruned(start, goal)
        if pruned != start or not last_resort:
            self._widths = pruned
        return self._widths != start

    def _pruned(self, start: list[Widths], goal: float) -> list[Widths]:
        """The widths, less the bits added since `start` that do little to reach `goal`."""
        widths, allowed = (
            self._widths,
            max(goal, self._divergence(self._widths) * (1 + _LEAST_GAIN)),
        )
        for index, name in product(range(len(widths)), _FIELDS):
            while getattr(widths[index], name) > getattr(start[index], name):
                narrower = _changed(widths, index, name, -1)
                if self._divergence(narrower) > allowed:
                    break
                widths = narrower
        return widths

    def _options(self) -> Iterator[tuple[float, list[Widths]]]:
        scored = ((self._divergence(widths), widths) for widths in self._wider())
        return (option for option in scored if option[0] < inf)

    def _wider(self) -> Iterator[list[Widths]]:
        """Each allowed way to add one bit."""
        most = self._judge.task.most_bits
        for index, fixed in enumerate(self._quantizer.formats):
            for name in _FIELDS:
                widths = _changed(self._widths, index, name, 1)
                wider = widths[index]
                if getattr(fixed, name) is not None or getattr(wider, name) > most:
                    continue
                possible = weight_formats(fixed, wider.mu_bits, wider.sigma_bits)
                if possible and self._memory(widths) <= self._memory_bits:
                    yield widths

    def _divergence(self, widths: list[Widths]) -> float:
        key = tuple(widths)
        if key not in self._divergences:
            self._divergences[key] = inf
            with suppress(InputError):  # a layer's sums would be too wide for the hardware
                self._divergences[key] = self._judge.divergence(self._quantizer(widths).layers)
        return self._divergences[key]

    def _memory(self, widths: list[Widths]) -> int:
        shapes = [layer.mu.shape for layer in self._quantizer.posterior]
        return memory_needed(shapes, [w.mu_bits + w.sigma_bits for w in widths])
