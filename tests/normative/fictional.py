"""Fictional sentences whose labels follow from their wording, and a tiny encoder that knows it."""

import json
import re
from dataclasses import asdict

import pytest

from normative.seeds import Seed, seeds_csv
from normative.settings import Settings

WORDING = {
    "liberty": "Owners should keep their {} free of tax always.",
    "need": "Poor families must get a {} from the rich.",
    "none": "The {} was sold at auction last spring.",
}
SEEN = "house ship farm lorry mill shop".split()
UNSEEN = "barn cart boat field horse loom oven plough".split()


def sentences(things):
    return [Seed(text.format(t), label) for label, text in WORDING.items() for t in things]


@pytest.fixture(scope="session")
def encoder(make_encoder, tmp_path_factory):
    from transformers import AutoModel, BertTokenizer

    text = " ".join(seed.text for seed in sentences(SEEN + UNSEEN)).lower()
    tokens = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *dict.fromkeys(re.findall(r"\w+", text)),
    ]
    folder = tmp_path_factory.mktemp("claims-encoder")
    BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(folder)
    AutoModel.from_pretrained(make_encoder()).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def settings(encoder):
    return Settings(encoder=encoder, mixed_precision=False)


@pytest.fixture
def seeds_file(tmp_path):
    (path := tmp_path / "seeds.csv").write_bytes(seeds_csv(sentences(SEEN)))
    return path


@pytest.fixture
def config(tmp_path, settings):
    (path := tmp_path / "config.json").write_text(json.dumps(asdict(settings)))
    return path
