"""SigLIP's embedding of each built-in action, put in words. Its text half never runs for users."""

import numpy as np
import torch
from transformers import AutoTokenizer, SiglipTextModel

from tagger.actions.vocabulary import vocabulary
from tagger.vision.graphs.builder import Array
from tagger.vision.published import SIGLIP


def embed_phrases() -> dict[str, Array]:
    tokenizer = AutoTokenizer.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)
    model = SiglipTextModel.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)
    embedded = {}
    for action in vocabulary().values():
        # It does not understand "not", so the meaning's exceptions are cut off.
        meaning = action.meaning.split(" (")[0].split(", not")[0]
        texts = [
            f"a photo of a person {action.name.replace('_', ' ')}",
            f"a photo of someone {meaning}",
        ]
        with torch.no_grad():
            tokens = tokenizer(texts, padding="max_length", return_tensors="pt").input_ids
            mean = torch.nn.functional.normalize(model(tokens).pooler_output).mean(0).numpy()
        embedded[action.name] = (mean / np.linalg.norm(mean)).astype(np.float16)
    return embedded
