"""Fills rclip's data folder with random weights of its network's shape: ViT-B/32, 256 px, fp32."""

import sys
from pathlib import Path

import torch
from transformers import CLIPVisionConfig, CLIPVisionModelWithProjection


class Visual(torch.nn.Module):
    def __init__(self):
        super().__init__()
        config = CLIPVisionConfig(image_size=256, hidden_act="gelu", attn_implementation="eager")
        self.clip = CLIPVisionModelWithProjection(config)

    def forward(self, pixels):
        return self.clip(pixels).image_embeds


home = Path(sys.argv[1])
model = home / "ViT-B-32-256-datacomp_s34b_b86k"
model.mkdir(parents=True, exist_ok=True)
(home / "tokenizer").mkdir(exist_ok=True)
# Indexing reads none of these, but rclip downloads those that are absent.
for unused in ("LICENSE", "OPENAI-CLIP-MIT.txt", "README.md", "THIRD_PARTY_NOTICES.md"):
    (home / unused).touch()
(home / "tokenizer" / "bpe_simple_vocab_16e6.txt.gz").touch()
(model / "textual.onnx").touch()
torch.onnx.export(
    Visual().eval(),
    (torch.zeros(2, 3, 256, 256),),
    model / "visual.onnx",
    input_names=["input"],
    dynamic_axes={"input": {0: "batch"}},
    dynamo=False,
)
