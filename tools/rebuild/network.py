"""The head in PyTorch, layer for layer as `tagger.vision.graphs.head` runs it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from tagger.vision import predictions
from tagger.vision.graphs.head import WIDTH
from tagger.vision.graphs.transformer import EPSILON, HEAD_WIDTH
from tagger.vision.views import CUES, Grid


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.attention_norm = nn.LayerNorm(WIDTH, EPSILON)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.attention_out = nn.Linear(WIDTH, WIDTH)
        self.mlp_norm = nn.LayerNorm(WIDTH, EPSILON)
        self.mlp_in = nn.Linear(WIDTH, 2 * WIDTH)
        self.mlp_out = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x: Tensor, grid: Grid) -> Tensor:
        planes = x.reshape(len(x), *grid, WIDTH).permute(0, 3, 1, 2)
        x = x + self.neighbours(planes).permute(0, 2, 3, 1).flatten(1, 2)
        projected = self.query_key_value(self.attention_norm(x))
        query, key, value = projected.unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        # Written out, since PyTorch's fused attention is several times slower on a CPU.
        mixed = (query * HEAD_WIDTH**-0.5 @ key.transpose(2, 3)).softmax(3) @ value
        x = x + self.attention_out(mixed.transpose(1, 2).flatten(2))
        updated: Tensor = x + self.mlp_out(functional.gelu(self.mlp_in(self.mlp_norm(x))))
        return updated


class Head(nn.Module):
    def __init__(self, inputs: int, channels: int, blocks: int) -> None:
        super().__init__()
        self.taps = nn.Linear(inputs, WIDTH)
        self.cues = nn.Linear(CUES, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(blocks))
        self.norm = nn.LayerNorm(WIDTH, EPSILON)
        self.predictions = nn.Linear(WIDTH, channels)
        with torch.no_grad():  # Most tokens show nothing, and most boxes span a few tokens.
            self.predictions.weight *= 0.2
            bias = self.predictions.bias
            bias[predictions.PERSON_SCORE], bias[predictions.PERSON_BOX] = -3, 1
            if channels >= predictions.OBJECT_BOX.stop:
                bias[predictions.OBJECT_SCORES], bias[predictions.OBJECT_BOX] = -8, 1

    def forward(self, taps: Tensor, cues: Tensor, grid: Grid) -> Tensor:
        x = self.taps(taps) + self.cues(cues)
        for block in self.blocks:
            x = block(x, grid)
        with torch.autocast("cpu", enabled=False):
            predicted: Tensor = self.predictions(self.norm(x.float()))
        return predicted
