"""Carries over the default kind of model from format 1, as it is loaded. Its files stay as they are.

Such a model read DINOv2's features of the whole picture, which are no longer made. A shipped linear
map predicts them from SigLIP's embeddings, and is folded into the model's own input projection.
"""

from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.rbm import Array
from tagger.base.paths import MODELS

MAPPING_FILE = MODELS / "vision" / "format-1.safetensors"
