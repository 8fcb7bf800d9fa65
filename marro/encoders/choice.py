"""The encoder that a config names."""

from typing import Any

from lexray.transformer import Transformer
from lexray.vectors import WordVectors
from marro.config import Config
from marro.encoders.averaged import AveragedEncoder
from marro.encoders.conv import ConvEncoder
from marro.encoders.encoder import Encoder
from marro.encoders.pretrained import PretrainedEncoder


def new_encoder(
    config: Config, vectors: WordVectors, saved: dict[str, Any] | None = None
) -> Encoder:
    """`saved` describes a transformer whose weights the caller will load."""
    if config.encoder == "conv":
        return ConvEncoder(config, vectors)
    if config.encoder == "sent2vec":
        return AveragedEncoder(vectors)
    cut = config.trained_layers, config.max_tokens
    if saved:
        return PretrainedEncoder(config, Transformer.described(saved, *cut))
    return PretrainedEncoder(config, Transformer.pretrained(config.transformer, *cut))
