"""The numbers: formats, noise, bit-exact inference, memory images and the saved model."""

from .backends import Backend, FloatBackend, GoldenBackend
from .central_limit import CentralLimit
from .columns import Column, Columns
from .encoder import Encoder
from .errors import CheckError, InputError
from .exporting import export
from .formats import IntFormat, LayerSpec, WeightFormat
from .geometry import Convolution, Pool, Window
from .head import Head
from .layer import Layer
from .lfsr import Lfsr, NoiseSource
from .mapping import Mapping
from .mixer import Keys
from .model import Model
from .network import Network
from .noise_check import check_noise
from .posterior import FloatLayer
from .prediction import Prediction
from .preprocessing import Preprocessing
from .probit import Probit
from .regression import Regression, Targets
from .rule import Rule
from .spares import with_spare_classes
from .storage import load_model, save_model
from .summary import Summary
from .threshold import Threshold, load_threshold, save_threshold

__all__ = [
    "Backend",
    "CentralLimit",
    "CheckError",
    "Column",
    "Columns",
    "Convolution",
    "Encoder",
    "FloatBackend",
    "FloatLayer",
    "GoldenBackend",
    "Head",
    "InputError",
    "IntFormat",
    "Keys",
    "Layer",
    "LayerSpec",
    "Lfsr",
    "Mapping",
    "Model",
    "Network",
    "NoiseSource",
    "Pool",
    "Prediction",
    "Preprocessing",
    "Probit",
    "Regression",
    "Rule",
    "Summary",
    "Targets",
    "Threshold",
    "WeightFormat",
    "Window",
    "check_noise",
    "export",
    "load_model",
    "load_threshold",
    "save_model",
    "save_threshold",
    "with_spare_classes",
]
