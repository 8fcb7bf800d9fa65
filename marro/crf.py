"""pytorch-crf's CRF, with marginals and a loss that comes from the same forward-backward pass."""

from dataclasses import dataclass

import numpy as np
import torch
import torchcrf
from numpy.typing import NDArray
from torch import Tensor


@dataclass(frozen=True)
class _Posterior:
    """`ahead * behind` is the marginal, and `scale` each step's share of the partition function."""

    ahead: NDArray[np.float64]
    behind: NDArray[np.float64]
    weights: NDArray[np.float64]
    scale: NDArray[np.float64]


class MarginalCRF(torchcrf.CRF):  # type: ignore[misc]
    """Emissions are [documents, sentences, tags]; a mask is a non-empty prefix of each row."""

    def __init__(self, tags: int, independent: bool = False) -> None:
        """With `independent`, every transition stays at zero, which leaves a plain softmax."""
        super().__init__(tags, batch_first=True)
        for weight in self.parameters() if independent else ():
            weight.requires_grad_(False).zero_()

    def marginals(self, emissions: Tensor, mask: Tensor) -> NDArray[np.float64]:
        """Each tag's probability at each sentence, over all tag sequences."""
        posterior = self._forward_backward(self._scores(emissions, mask), mask)
        return (posterior.ahead * posterior.behind).swapaxes(0, 1)

    def loss(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """`-self(emissions, tags, mask)`, without an autograd node for every sentence.

        The gradient of the log partition function is the marginals, so they stand in for it.
        """
        scores = self._scores(emissions, mask)
        post = self._forward_backward(scores, mask)
        real = _numpy(mask).T[..., None]
        nodes = (post.ahead * post.behind * real).swapaxes(0, 1)
        arriving = (post.weights * post.behind / post.scale * real)[1:].reshape(-1, self.num_tags)
        leaving = post.ahead[:-1].reshape(-1, self.num_tags)
        edges = leaving.T @ arriving * np.exp(_numpy(self.transitions))

        expected = (scores * scores.new_tensor(nodes)).sum()
        expected += (self.transitions * scores.new_tensor(edges)).sum()
        log_partition = (np.log(post.scale) * real).sum() + scores.detach().amax(2)[mask].sum()
        gold = scores.gather(2, tags[..., None])[mask].sum()
        gold += self.transitions[tags[:, :-1], tags[:, 1:]][mask[:, 1:]].sum()
        loss: Tensor = expected - expected.detach() + log_partition - gold
        return loss

    def _scores(self, emissions: Tensor, mask: Tensor) -> Tensor:
        scores = emissions.clone()
        scores[:, 0] += self.start_transitions
        scores[torch.arange(len(mask)), mask.sum(1) - 1] += self.end_transitions
        return scores

    def _forward_backward(self, scores: Tensor, mask: Tensor) -> _Posterior:
        """The scaled recursions, sentence-major. NumPy's small operations are the cheaper."""
        shifted = (scores - scores.amax(2, keepdim=True)).transpose(0, 1).double().contiguous()
        weights = _numpy(shifted.exp())
        moves = np.exp(_numpy(self.transitions.double()))
        real = _numpy(mask).T[..., None]
        ahead, behind = np.empty_like(weights), np.ones_like(weights)
        scale = np.empty((*weights.shape[:2], 1))
        ones = np.ones((self.num_tags, 1))
        for t, weight in enumerate(weights):
            step = ahead[t - 1].dot(moves) * weight if t else weight
            np.divide(step, step.dot(ones, out=scale[t]), out=ahead[t])
        scaled = weights / scale
        for t in range(len(weights) - 1, 0, -1):
            np.copyto(behind[t - 1], (scaled[t] * behind[t]).dot(moves.T), where=real[t])
        return _Posterior(ahead, behind, weights, scale)


def _numpy(tensor: Tensor) -> NDArray[np.float64]:
    return tensor.detach().cpu().numpy()
