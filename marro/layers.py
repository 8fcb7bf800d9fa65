"""Layers that read across a document's sentences. Padding never reaches a real sentence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Below this many rows, preparing oneDNN's kernel costs more than it saves.
_MANY_ROWS = 256


def linear(values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`functional.linear`, but through oneDNN for inference on a CPU.

    PyTorch would use MKL, which on AMD's processors runs at half the speed.
    """
    if (
        values.is_cpu
        and not torch.is_grad_enabled()
        and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and values.shape[:-1].numel() >= _MANY_ROWS
    ):
        # As a 1x1 convolution. Dilation changes nothing in one, but keeps PyTorch from going back
        # to MKL when it has a single thread.
        rows = values.reshape(1, -1, 1, values.shape[-1]).permute(0, 3, 1, 2)
        result = functional.conv2d(rows, weight[:, :, None, None], bias, dilation=2)
        return result.permute(0, 2, 3, 1).reshape(*values.shape[:-1], -1)
    return functional.linear(values, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class WindowedAttention(nn.Module):
    """Multi-head self-attention over the sentences within `window` places, at linear cost.

    With a window of 0, each sentence sees its whole document.
    """

    def __init__(self, width: int, heads: int, window: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.window = heads, window
        self.query_key_value = Linear(width, 3 * width)
        self.merge = Linear(width, width)
        # Starting as the identity, attention adds only what training finds a use for.
        nn.init.zeros_(self.merge.weight)
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """states [documents, sentences, width], mask [documents, sentences] -> like states"""
        mixed = self._nearby(states, mask) if self.window else self._everywhere(states, mask)
        result: Tensor = self.norm(states + self.dropout(self.merge(mixed)))
        return result

    def _everywhere(self, states: Tensor, mask: Tensor) -> Tensor:
        projected = self.query_key_value(states).unflatten(2, (3, self.heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, mask[:, None, None])
        return mixed.transpose(1, 2).flatten(2)

    def _nearby(self, states: Tensor, mask: Tensor) -> Tensor:
        documents, length, width = states.shape
        size = self.window
        spare = -length % size + size

        # The documents lie end to end, a block of padding between them. Each block of queries
        # sees three blocks of keys, which are overlapping views and cost no copy.
        def stream(values: Tensor) -> Tensor:
            flat = functional.pad(values, (0, 0, 0, spare)).flatten(0, 1)
            return functional.pad(flat, (0, 0, size, size))

        real = stream(mask[..., None])[:, 0].unfold(0, 3 * size, size)
        projected = self.query_key_value(stream(states)).view(
            -1, 3, self.heads, width // self.heads
        )
        queries = projected[size:-size, 0].unflatten(0, (-1, size)).transpose(1, 2)
        keys, values = (projected[:, i].unfold(0, 3 * size, size).transpose(2, 3) for i in (1, 2))

        place = torch.arange(3 * size, device=states.device)
        distance = (place - place[size : 2 * size, None]).abs()
        visible = ((distance <= size) & real[:, None, None]) | (distance == 0)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, visible)
        return mixed.transpose(1, 2).reshape(documents, -1, width)[:, :length]


class BiLSTM(nn.Module):
    """Two one-way LSTMs: packed sequences would also skip padding, but miss the fast CPU kernel."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(width, size, batch_first=True)
        self.back = nn.LSTM(width, size, batch_first=True)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """states [documents, sentences, width] -> [documents, sentences, 2 * size]"""
        documents, length = mask.shape
        place = torch.arange(length, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - place, place)
        rows = (mirrored + torch.arange(documents, device=mask.device)[:, None] * length).flatten()

        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, rows).view(documents, length, -1)

        return torch.cat([self.ahead(states)[0], mirror(self.back(mirror(states))[0])], dim=2)
