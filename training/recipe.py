"""Recipes: what to train on, and how. docs/recipes.md lists the keys."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Discriminator, Field, Tag, field_validator, model_validator

from ..golden import InputError, Probit, WeightFormat
from ..golden.columns import Kind
from ..golden.documents import Positive, Section, Whole
from ..golden.errors import require_range
from ..golden.formats import MAX_ACTIVATION_BITS, MAX_LAYER_WIDTH, MAX_WEIGHT_BITS
from ..golden.network import MAX_LAYERS
from .architecture import ConvLayer
from .heads.settings import HeadSettings
from .labels import TaskName
from .maps import ChannelAxis

_Side = Annotated[Whole, Field(ge=1, le=512)]


class IdxFiles(Section):
    x: Path
    y: Path
    x_test: Path | None = None
    y_test: Path | None = None


class Data(Section):
    """One of `name`, `npz`, `idx`, `table` and `images`."""

    name: Literal["cifar10", "digits", "mnist", "vibration"] | None = None
    npz: Path | None = None
    idx: IdxFiles | None = None
    table: Path | None = None
    images: Path | None = None
    """A folder with a folder for each class."""
    image_size: tuple[_Side, _Side] | None = None
    """The height and the width that a folder's images are brought to."""
    channel_axis: ChannelAxis | None = None
    """Of a row that convolutions take. Left out, it follows from the row's shape."""
    target: tuple[str, ...] = ()
    """The table's column to predict, or a regression's several."""
    columns: dict[str, Kind] = Field(default_factory=dict)
    """The kinds that are not to be guessed. `*` stands for all the other columns."""
    encoding: str | None = None
    """Of a CSV file, if it is not UTF-8."""
    keep_case: bool = False
    """Whether labels such as a and A are different classes."""
    validation: Annotated[float, Field(gt=0, le=0.5)] | None = None
    """The share of the training rows to hold out."""
    targets: tuple[Annotated[str, Field(min_length=1)], ...] = ()
    """The names of a regression's targets."""
    noise_std: Positive | tuple[Positive, ...] | None = None
    """A regression's noise, where it is known, in the targets' units: for all, or for each."""

    @field_validator("target", mode="before")
    @classmethod
    def _one_or_several(cls, names: Any) -> Any:
        return [str(name) for name in (names if isinstance(names, list | tuple) else [names])]

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.name, self.npz, self.idx, self.table, self.images].count(None) != 4:
            raise ValueError("give exactly one of name, npz, idx, table and images")
        if not self.table and (self.target or self.columns):
            raise ValueError("only a table has a target and columns to name")
        if self.image_size and not self.images:
            raise ValueError("only a folder of images has an image_size")
        return self


class ScaleMixture(Section):
    """The two sigmas of a `ScaleMixturePrior`, and the wide one's share."""

    wide: Positive = 1.0
    narrow: Positive = 0.0025
    wide_share: Annotated[float, Field(gt=0, lt=1)] = 0.5

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.narrow >= self.wide:
            raise ValueError(f"narrow ({self.narrow}) must be less than wide ({self.wide})")
        return self


# Tagged, so that a fault is reported for the form that was written, and not for both.
PriorSigma = Annotated[
    Annotated[Positive, Tag("gaussian")] | Annotated[ScaleMixture, Tag("mixture")],
    Discriminator(lambda value: "mixture" if isinstance(value, dict | BaseModel) else "gaussian"),
]


class Training(Section):
    """Settings of variational training. Those left out follow from the data's size."""

    epochs: Positive | None = None
    batch_size: Annotated[Whole, Field(ge=1)] | None = None
    learning_rate: Positive = 0.008
    optimizer: Literal["steady", "sprint"] = "steady"
    """`sprint` suits only an epoch or two of many rows."""
    kl_weight: Positive | None = None
    """Left out, `train` chooses it on the validation rows, and `fit` takes 0.1."""
    prior_sigma: PriorSigma | None = None
    """One sigma for a Gaussian prior, or two for a scale mixture."""
    initial_sigma: Positive = 0.2
    """As a share of the prior's."""
    sparsity: Annotated[float, Field(ge=0)] = 0.0
    """The penalty on the sum of an example's hidden activations."""
    jitter: Annotated[Whole, Field(ge=0, le=8)] = 0
    """The most pixels by which a training image is moved, at random, along each axis."""
    flip: bool = False
    """Whether half of the training images are mirrored, left to right."""


class LayerFormat(Section):
    """What a recipe fixes of a layer's formats. Widths left out are searched for."""

    mu_bits: Whole | None = None
    sigma_bits: Whole | None = None
    activation_bits: Annotated[Whole, Field(ge=2, le=MAX_ACTIVATION_BITS)] | None = None
    """Of the layer's input."""
    sampled_bits: Annotated[Whole, Field(ge=2, le=MAX_WEIGHT_BITS)] = MAX_WEIGHT_BITS
    """The most that a sampled weight may have."""
    coding: Literal["pow2", "linear", "none"] = "pow2"
    """A deterministic layer's is `none`, whatever is written here."""
    probit_in_bits: Whole = Probit.in_bits
    probit_out_bits: Whole = Probit.out_bits
    mu_shift: Annotated[Whole, Field(ge=0, le=16)] | None = None
    sigma_shift: Annotated[Whole, Field(ge=0, le=8)] | None = None
    signed: bool | None = None
    """Of the first layer's input."""

    def weight(self, mu_bits: int, sigma_bits: int, ratio: int = 0) -> WeightFormat:
        """The format in which mu's step is `2**ratio` times sigma's unit, but for fixed shifts."""
        if self.coding == "none":
            return WeightFormat.deterministic(mu_bits)
        probit = Probit(self.probit_in_bits, self.probit_out_bits)
        mu_shift = max(ratio, 0) if self.mu_shift is None else self.mu_shift
        sigma_shift = max(-ratio, 0) if self.sigma_shift is None else self.sigma_shift
        return WeightFormat(mu_bits, sigma_bits, self.coding, mu_shift, sigma_shift, probit)

    def as_linear(self) -> Self:
        """With linear sigmas, if nothing of the format is fixed."""
        return self if self.model_fields_set else self.model_copy(update={"coding": "linear"})

    def as_deterministic(self) -> Self:
        return self.model_copy(update={"coding": "none", "sigma_bits": 0})

    @property
    def narrowest(self) -> WeightFormat:
        """Where the search starts."""
        return self.weight(
            4 if self.mu_bits is None else self.mu_bits,
            2 if self.sigma_bits is None else self.sigma_bits,
        )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (least := self.narrowest.sampled.bits) > self.sampled_bits:
            raise ValueError(f"these widths need sampled_bits of {least} or more")
        return self


class Quantization(Section):
    """What quantization may cost, and the formats that it may use."""

    layers: tuple[LayerFormat, ...] = ()
    """One for each layer, or none."""
    steps: Annotated[Whole, Field(ge=0)] | None = None
    """Of fine-tuning, for each set of formats that is tried."""
    std_tolerance: Annotated[float, Field(gt=0, le=1)] = 0.1
    accuracy_tolerance: Annotated[float, Field(gt=0, le=1)] = 0.002
    least_bits: Annotated[Whole, Field(ge=2, le=12)] = 4
    """Where the search starts for each mu and input, if that fits."""
    negligible_std: Positive = 0.01
    """`std_tolerance` is a share of at least this."""

    def formats(self, layers: int, deterministic: Collection[int] = ()) -> tuple[LayerFormat, ...]:
        if len(self.layers) not in (0, layers):
            raise InputError(
                f"quantization.layers has {len(self.layers)} entries, "
                f"but the network has {layers} layers, the output layer among them"
            )
        if any(fixed.signed for fixed in self.layers[1:]):
            raise InputError("only the first layer's input can be signed: the others follow a ReLU")
        formats = self.layers or (LayerFormat(),) * layers
        for index, fixed in enumerate(formats):
            if fixed.coding == "none" and index not in deterministic:
                raise InputError(f"layer {index} is Bayesian, so its coding cannot be none")
        return tuple(
            fixed.as_deterministic() if index in deterministic else fixed
            for index, fixed in enumerate(formats)
        )


class Recipe(Section):
    data: Data
    task: TaskName | None = None
    """Left out, it follows from the data."""
    convolutions: tuple[ConvLayer, ...] = ()
    """They come before the dense layers."""
    hidden: Annotated[
        tuple[Annotated[Whole, Field(ge=1, le=MAX_LAYER_WIDTH)], ...],
        Field(max_length=MAX_LAYERS - 1),
    ] = (64,)
    """Left out, `train` replaces it by sizes that suit the data and the part."""
    deterministic: tuple[Whole, ...] = ()
    """The layers that have no sigma, counted from 0."""
    encoder: Annotated[str, Field(min_length=1)] | None = None
    """What embeds a table's free text."""
    seed: Annotated[Whole, Field(ge=0, lt=1 << 32)] = 0
    training: Training = Training()
    quantization: Quantization = Quantization()
    head: HeadSettings = HeadSettings()
    folder: Path = Path()
    """What the data's relative paths start from."""

    @model_validator(mode="after")
    def _a_format_for_each_layer(self) -> Self:
        require_layers(self.layers, self.deterministic)
        self.quantization.formats(self.layers, self.deterministic)
        if self.data.channel_axis and not self.convolutions:
            raise ValueError("only convolutions have a use for data.channel_axis")
        return self

    @model_validator(mode="after")
    def _text_in_a_table(self) -> Self:
        if self.encoder and not self.data.table:
            raise ValueError("only a table has text for an encoder")
        return self

    @property
    def layers(self) -> int:
        return len(self.convolutions) + len(self.hidden) + 1

    @property
    def given_task(self) -> TaskName | None:
        """What the recipe says or implies."""
        return self.task or ("regress" if self.data.noise_std or self.data.targets else None)


def require_layers(layers: int, deterministic: Collection[int]) -> None:
    """Raise `InputError` unless a network can have so many layers, and these without sigmas."""
    require_range("the number of layers", layers, 1, MAX_LAYERS)
    for index in deterministic:
        require_range("a deterministic layer's number", index, 0, layers - 1)
    if len(set(deterministic)) == layers:
        raise InputError("every layer is deterministic, and at least one must be Bayesian")
