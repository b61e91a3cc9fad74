"""Carries a model of the default kind over from format 1 as it is loaded, leaving its files be.

Such a model read DINOv2's features of the whole picture, which are no longer made. A shipped linear
map predicts them from SigLIP's embeddings, and is folded into the model's own input projection.
"""

from collections.abc import Mapping

import numpy as np
from safetensors.numpy import load_file

from tagger.actions.rbm import Array
from tagger.base.paths import MODELS

MAPPING_FILE = MODELS / "vision" / "format-1.safetensors"

_SIZES = {"picture": 768, "distant": 384, "close": 1536, "layout": 90, "objects": 160, "framing": 8}
_RENAMED = {"distant": "person", "close": "crop"}


def upgraded(stored: Mapping[str, Array]) -> dict[str, Array]:
    old = {name: each.astype(np.float32) for name, each in stored.items()}
    mapping = {name: each.astype(np.float32) for name, each in load_file(MAPPING_FILE).items()}
    ends = np.cumsum(list(_SIZES.values()))[:-1]
    blocks = zip(_SIZES, np.split(old["mean"], ends), np.split(old["scale"], ends), strict=True)
    new, means, scales, offsets = dict(old), [], [], {}
    for old_name, mean, scale in blocks:
        name, axes = _RENAMED.get(old_name, old_name), new.pop(f"axes.{old_name}")
        offsets[old_name] = np.zeros(axes.shape[1], np.float32)
        if f"{name}.up" in mapping:
            offsets[old_name] = (mapping[f"{name}.old_mean"] - mean) / scale @ axes
            axes = mapping[f"{name}.down"] @ (mapping[f"{name}.up"] / scale @ axes)
            mean, scale = mapping[f"{name}.new_mean"], np.ones(len(axes), np.float32)
        new[f"axes.{name}"] = axes
        means.append(mean)
        scales.append(scale)
    new["mean"], new["scale"] = np.concatenate(means), np.concatenate(scales)

    # The visible units are in the order of their blocks' names, and some names have changed.
    offset = np.concatenate([offsets[name] for name in sorted(offsets)])
    owners = [_RENAMED.get(name, name) for name in sorted(offsets) for _ in offsets[name]]
    order = np.argsort(owners, kind="stable")
    for weights, biases in (("weights.0", "biases.0"), ("direct", "biases.2")):
        new[weights], new[biases] = old[weights][order], old[biases] + offset @ old[weights]

    (slope, intercept), blend = old["calibration"], old["blend"]
    new["calibration"] = np.array([blend[0] * slope, blend[1], blend[0] * intercept + blend[2]])
    return new | {f"picture_path.{it}": old[f"probe.{it}"] for it in ("mean", "weights", "biases")}
