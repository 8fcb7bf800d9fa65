"""The paper's transformer comparison: attention over a pair's features, not over its text."""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from torch import Tensor, nn

_TOKENS, _WIDTH, _BATCH = 16, 32, 128


class _Network(nn.Module):
    """The features are dealt into a few tokens, so the cost does not grow with their square."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self._padding = -features % _TOKENS
        inputs = features + self._padding
        self.tokens = nn.Conv1d(inputs, _TOKENS * _WIDTH, 1, groups=_TOKENS)
        self.layer = nn.TransformerEncoderLayer(_WIDTH, 4, 2 * _WIDTH, batch_first=True)
        self.out = nn.Linear(_WIDTH, 1)

    def forward(self, rows: Tensor) -> Tensor:
        """From [pairs, features] to [pairs]."""
        tokens = self.tokens(nn.functional.pad(rows, (0, self._padding))[:, :, None])
        logits: Tensor = self.out(self.layer(tokens.view(-1, _TOKENS, _WIDTH)).mean(1))
        return logits[:, 0]


class FeatureTransformer(BaseEstimator):  # type: ignore[misc]
    def __init__(self, epochs: int = 8, learning_rate: float = 5e-3) -> None:
        self.epochs, self.learning_rate = epochs, learning_rate

    def fit(self, rows: NDArray[Any], labels: NDArray[np.bool_]) -> Self:
        inputs, targets = torch.tensor(rows).float(), torch.tensor(labels).float()
        loss = nn.BCEWithLogitsLoss(pos_weight=(1 - targets).sum() / targets.sum())
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            self.network_ = _Network(inputs.shape[1])
            optimizer = torch.optim.AdamW(self.network_.parameters(), self.learning_rate)
            for _ in range(self.epochs):
                for batch in torch.split(torch.randperm(len(inputs)), _BATCH):
                    optimizer.zero_grad()
                    loss(self.network_(inputs[batch]), targets[batch]).backward()
                    optimizer.step()
        return self

    @torch.inference_mode()
    def decision_function(self, rows: NDArray[Any]) -> NDArray[np.float32]:
        logits: NDArray[np.float32] = self.network_.eval()(torch.tensor(rows).float()).numpy()
        return logits
