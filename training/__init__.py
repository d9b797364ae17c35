"""Data in, a golden model out: recipes, loaders, Bayesian layers and quantization.

Names are imported on first use, so that reading a recipe or an input file never loads torch.
"""

from typing import TYPE_CHECKING

from ..golden.lazy import lazy_names

if TYPE_CHECKING:
    from .architecture import ConvLayer as ConvLayer
    from .arrays import read_inputs as read_inputs
    from .budget import DEFAULT_MEMORY_BITS as DEFAULT_MEMORY_BITS
    from .cifar import read_cifar10 as read_cifar10
    from .conv_layers import BayesConv1d as BayesConv1d
    from .conv_layers import BayesConv2d as BayesConv2d
    from .datasets import load_dataset as load_dataset
    from .encoder import DEFAULT_ENCODER as DEFAULT_ENCODER
    from .encoder import embed as embed
    from .encoder import open_encoder as open_encoder
    from .encoder import save_encoder as save_encoder
    from .estimators import BayesClassifier as BayesClassifier
    from .estimators import BayesRegressor as BayesRegressor
    from .heads.adding import add_classes as add_classes
    from .heads.fitting import fit_head as fit_head
    from .heads.ge3 import ge3_loss as ge3_loss
    from .heads.settings import HeadSettings as HeadSettings
    from .heads.updating import add_class as add_class
    from .held_out import pick_threshold as pick_threshold
    from .idx import read_idx as read_idx
    from .importers.pipeline import import_model as import_model
    from .inputs import read_examples as read_examples
    from .inputs import read_rows as read_rows
    from .layers import BayesLinear as BayesLinear
    from .layers import kl_divergence as kl_divergence
    from .pipeline import train as train
    from .predicting import predict as predict
    from .predicting import write_predictions as write_predictions
    from .priors import GaussianPrior as GaussianPrior
    from .priors import ScaleMixturePrior as ScaleMixturePrior
    from .quantization import quantize as quantize
    from .recipe import LayerFormat as LayerFormat
    from .recipe import Quantization as Quantization
    from .recipe import Recipe as Recipe
    from .recipe import Training as Training
    from .recipe_files import load_recipe as load_recipe
    from .recipe_files import shipped_recipes as shipped_recipes
    from .scaling import fit_preprocessing as fit_preprocessing
    from .scaling import fit_targets as fit_targets
    from .spelling import fold_label as fold_label
    from .splits import Dataset as Dataset
    from .splits import Split as Split
    from .trainer import fit as fit

__all__, __getattr__, __dir__ = lazy_names(
    __name__,
    {
        "architecture": "ConvLayer",
        "arrays": "read_inputs",
        "budget": "DEFAULT_MEMORY_BITS",
        "cifar": "read_cifar10",
        "conv_layers": "BayesConv1d BayesConv2d",
        "datasets": "load_dataset",
        "encoder": "DEFAULT_ENCODER embed open_encoder save_encoder",
        "estimators": "BayesClassifier BayesRegressor",
        "heads.adding": "add_classes",
        "heads.fitting": "fit_head",
        "heads.ge3": "ge3_loss",
        "heads.settings": "HeadSettings",
        "heads.updating": "add_class",
        "held_out": "pick_threshold",
        "idx": "read_idx",
        "importers.pipeline": "import_model",
        "inputs": "read_examples read_rows",
        "layers": "BayesLinear kl_divergence",
        "pipeline": "train",
        "predicting": "predict write_predictions",
        "priors": "GaussianPrior ScaleMixturePrior",
        "quantization": "quantize",
        "recipe": "LayerFormat Quantization Recipe Training",
        "recipe_files": "load_recipe shipped_recipes",
        "scaling": "fit_preprocessing fit_targets",
        "spelling": "fold_label",
        "splits": "Dataset Split",
        "trainer": "fit",
    },
)
