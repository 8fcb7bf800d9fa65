"""Each fast path against the plain computation that it stands for."""

import itertools

import numpy as np
import pytest
import torch
from torch import nn

from lexray.vectors import WordVectors
from lexray.words import Vocabulary
from marro.config import Config
from marro.crf import MarginalCRF
from marro.encoders.conv import ConvEncoder
from marro.layers import BiLSTM, Linear, WindowedAttention


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def prefix_mask(lengths):
    return torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]


def random_crf(tags):
    crf = MarginalCRF(tags)
    for parameter in crf.parameters():
        nn.init.normal_(parameter)
    return crf


@pytest.mark.parametrize("lengths", [[9, 4, 1], [1]])
def test_crf_loss_and_gradients_match_pytorch_crf(lengths):
    crf, mask = random_crf(5), prefix_mask(lengths)
    emissions = (3 * torch.randn(*mask.shape, 5)).requires_grad_()
    tags = torch.randint(5, mask.shape)
    ours, theirs = crf.loss(emissions, tags, mask), -crf(emissions, tags, mask)
    torch.testing.assert_close(ours, theirs)
    inputs = [emissions, *crf.parameters()]
    gradients = [torch.autograd.grad(x, inputs, materialize_grads=True) for x in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_marginals_match_a_sum_over_every_path():
    crf, emissions = random_crf(3), torch.randn(2, 6, 3)
    expected = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        expected[range(4), path] += (
            crf(emissions[1:, :4], torch.tensor([path]), prefix_mask([4])).exp().item()
        )
    found = crf.marginals(emissions, prefix_mask([6, 4]))[1, :4]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_marginals_stay_finite_over_a_long_document():
    marginals = random_crf(4).marginals(30 * torch.randn(1, 20_000, 4), prefix_mask([20_000]))
    np.testing.assert_allclose(marginals.sum(axis=2), 1)


@torch.no_grad()
def test_windowed_attention_matches_full_attention_under_a_band_mask():
    ours, plain = WindowedAttention(12, 3, 4, 0.0), nn.MultiheadAttention(12, 3)
    ours.query_key_value.weight, ours.query_key_value.bias = (
        plain.in_proj_weight,
        plain.in_proj_bias,
    )
    ours.merge.load_state_dict(plain.out_proj.state_dict())
    lengths = [21, 16, 1]
    states = torch.randn(3, 21, 12)
    found = ours(states, prefix_mask(lengths))
    for row, length in enumerate(lengths):
        x, place = states[row, :length], torch.arange(length)
        mixed, _ = plain(x, x, x, attn_mask=(place - place[:, None]).abs() > 4)
        torch.testing.assert_close(found[row, :length], ours.norm(x + mixed))


@pytest.mark.parametrize("shape", [(3, 6), (900, 6), (2, 450, 6)])
def test_linear_gives_the_same_in_inference_as_in_training(shape):
    layer, values = Linear(6, 5), torch.randn(shape)
    with torch.inference_mode():
        found = layer(values)
    torch.testing.assert_close(found, layer(values))


@torch.no_grad()
def test_bilstm_matches_pytorchs_on_unpadded_input():
    ours, plain = BiLSTM(6, 4), nn.LSTM(6, 4, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in ours.back.state_dict().items()}
    plain.load_state_dict(ours.ahead.state_dict() | backward)
    states = torch.randn(2, 7, 6)
    torch.testing.assert_close(ours(states, prefix_mask([7, 3]))[1, :3], plain(states[1, :3])[0])


@torch.no_grad()
def test_the_encoders_look_ups_match_a_convolution():
    vectors = torch.randn(50, 6)
    vectors[:2] = 0
    encoder = ConvEncoder(Config(filters=5), WordVectors(Vocabulary([]), vectors.numpy())).eval()
    sentences = [torch.randint(1, 50, (length,)) for length in (1, 7, 8, 0, 9, 5000, 16)]
    found = encoder.pool(torch.cat(sentences).int().numpy(), np.array([len(s) for s in sentences]))
    for row, words in zip(found, sentences, strict=True):
        expected = torch.zeros(15)
        if len(words):
            active = encoder.conv(vectors[words].T).relu()
            expected = torch.cat([active.amax(1), 3 * active.mean(1), active[:, :8].amax(1)])
        torch.testing.assert_close(row, expected)
