"""Number formats. They and the layers' sizes fix every width in the hardware."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

import numpy as np

from .aliases import Ints
from .errors import InputError, require_range
from .geometry import Convolution, LayerSizes
from .probit import Probit, gaussian_table

MAX_LAYER_WIDTH = 65_535
MAX_MAP_VALUES = 1_000_000
MAX_WEIGHT_BITS = 24  # a DSP48E1's wide operand has 25
MAX_ACTIVATION_BITS = 16  # and its narrow one 18
MAX_SUM_BITS = 47

_SIGMA_BITS = {"pow2": (1, 4), "linear": (1, 8), "none": (0, 0)}


@dataclass(frozen=True)
class IntFormat:
    """An unsigned or two's-complement integer."""

    bits: int
    signed: bool = False

    def __post_init__(self) -> None:
        if self.signed not in (False, True):
            raise InputError(f"signed must be true or false, not {self.signed!r}")
        require_range("an integer's width", self.bits, 2 if self.signed else 1, 63)

    @classmethod
    def holding(cls, low: int, high: int) -> Self:
        """The narrowest signed format that holds `low..high`."""
        return cls(max(high.bit_length(), (-low - 1).bit_length() if low < 0 else 0, 1) + 1, True)

    @property
    def min(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << self.bits - self.signed) - 1

    def saturate(self, values: Ints) -> Ints:
        return np.asarray(np.clip(values, self.min, self.max))

    def check(self, name: str, values: Ints) -> None:
        """Raise `InputError` unless `values` are integers of this format."""
        if values.dtype.kind not in "iu":
            raise InputError(f"{name} must be integers, not {values.dtype}")
        if values.size and not self.min <= int(values.min()) <= int(values.max()) <= self.max:
            raise InputError(
                f"{name} must lie in {self.min}..{self.max}, not {values.min()}..{values.max()}"
            )


@dataclass(frozen=True)
class WeightFormat:
    """How a weight's mu and sigma are stored, and how a draw is made from them.

    A sampled weight is the integer `(mu << mu_shift) + noise_table[sigma, uniform]`, in units
    called LSBs. The two shifts fix the ratio of sigma to mu's step.

    * `pow2`: code c means `2**(c + sigma_shift)` LSBs. Each code has a table of its own with the
      right variance, so that no multiplier is needed.
    * `linear`: the probit's draw is multiplied by the code and shifted up by `sigma_shift`.
      No bit is dropped, so the variance is the probit's.
    * `none`: the weight is deterministic, and no sigma is stored.
    """

    mu_bits: int = 4
    sigma_bits: int = 2
    coding: Literal["pow2", "linear", "none"] = "pow2"
    mu_shift: int = 2
    sigma_shift: int = 0
    probit: Probit = field(default_factory=Probit)

    def __post_init__(self) -> None:
        if self.coding not in _SIGMA_BITS:
            raise InputError(f"sigma's coding must be pow2, linear or none, not {self.coding!r}")
        require_range("mu's width", self.mu_bits, 2, 16)
        require_range(f"a {self.coding} sigma's width", self.sigma_bits, *_SIGMA_BITS[self.coding])
        require_range("mu_shift", self.mu_shift, 0, 16)
        require_range("sigma_shift", self.sigma_shift, 0, 8)
        require_range("a sampled weight's width", self.sampled.bits, 2, MAX_WEIGHT_BITS)

    @classmethod
    def deterministic(cls, bits: int) -> Self:
        return cls(bits, 0, "none", mu_shift=0)

    @property
    def bayesian(self) -> bool:
        return self.coding != "none"

    @property
    def mu(self) -> IntFormat:
        return IntFormat(self.mu_bits, signed=True)

    @property
    def sigma(self) -> IntFormat:
        return IntFormat(max(self.sigma_bits, 1))

    @property
    def fields(self) -> dict[str, IntFormat]:
        """What is stored of one weight, lowest first."""
        return {"mu": self.mu} | ({"sigma": self.sigma} if self.bayesian else {})

    @property
    def stored_bits(self) -> int:
        return self.mu_bits + self.sigma_bits

    @cached_property
    def sigma_levels(self) -> Ints:
        """The standard deviation that each sigma code stands for, in LSBs."""
        codes = np.arange(1 << self.sigma_bits)
        levels = 1 << codes if self.coding == "pow2" else codes << self.probit.fraction_bits
        return levels << self.sigma_shift

    @cached_property
    def noise_table(self) -> Ints:
        """sigma * eps in LSBs, indexed by `[sigma code, uniform word]`."""
        if self.coding != "pow2":
            return np.outer(np.arange(1 << self.sigma_bits), self.probit.table) << self.sigma_shift
        return np.stack([gaussian_table(self.probit.in_bits, int(s)) for s in self.sigma_levels])

    @cached_property
    def sampled(self) -> IntFormat:
        """The format that holds every possible draw."""
        reach = int(self.noise_table.max())
        low, high = self.mu.min << self.mu_shift, self.mu.max << self.mu_shift
        return IntFormat.holding(low - reach, high + reach)

    def sample(self, mu: Ints, sigma: Ints, uniform: Ints) -> Ints:
        """mu + sigma * eps, element by element."""
        return np.asarray((mu.astype(np.int64) << self.mu_shift) + self.noise_table[sigma, uniform])


@lru_cache(1 << 12)
def dot_format(weight: IntFormat, x: IntFormat, terms: int) -> IntFormat:
    """The format that holds any sum of `terms` products of a weight and an activation."""
    corners = [w * v * terms for w in (weight.min, weight.max) for v in (x.min, x.max)]
    return IntFormat.holding(min(corners), max(corners))


@dataclass(frozen=True)
class LayerSpec(LayerSizes):
    """A layer's sizes and formats: all that its Verilog knows of the model.

    An unsigned `y` is a ReLU, since the output saturates at 0. A signed `y` is linear.
    With `conv`, `inputs` are one window's values, by row, column and channel, and `outputs` are
    the channels that it gives.
    """

    inputs: int
    outputs: int
    x: IntFormat
    weight: WeightFormat
    y: IntFormat
    conv: Convolution | None = None

    def __post_init__(self) -> None:
        require_range("a layer's number of inputs", self.inputs, 1, MAX_LAYER_WIDTH)
        require_range("a layer's number of outputs", self.outputs, 1, MAX_LAYER_WIDTH)
        require_range("an input activation's width", self.x.bits, 1, MAX_ACTIVATION_BITS)
        require_range("an output's width", self.y.bits, 1, 32)
        require_range("the width of a layer's sums", self.sum.bits, 2, MAX_SUM_BITS)
        if self.conv:
            if self.inputs % self.conv.window.area:
                raise InputError(f"{self.inputs} values do not fill {self.conv.window.kernel}")
            for size in self.takes, self.positions * self.outputs, self.gives:
                require_range("the number of values in a map", size, 1, MAX_MAP_VALUES)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        weight = WeightFormat(**fields["weight"] | {"probit": Probit(**fields["weight"]["probit"])})
        x, y = IntFormat(**fields["x"]), IntFormat(**fields["y"])
        conv = Convolution.from_dict(fields["conv"]) if fields.get("conv") else None
        return cls(fields["inputs"], fields["outputs"], x, weight, y, conv)

    @cached_property
    def bias(self) -> IntFormat:
        """The bias's mean may be as large as the products, its own noise among them."""
        return dot_format(self.weight.sampled, self.x, self.inputs + 1)

    @cached_property
    def sum(self) -> IntFormat:
        """Holds a pre-activation for any input, weights and bias, so nothing overflows."""
        return IntFormat(self.bias.bits + 1, signed=True)
