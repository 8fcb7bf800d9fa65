"""All that a training run starts from, but for its documents."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from lexray import __version__
from lexray.errors import UsageError
from lexray.language import vocabulary_for
from lexray.storage import locate
from lexray.vectors import WordVectors
from marro.config import DESIGN, Config
from marro.corpus import LabelledDocument
from marro.encoders.choice import new_encoder
from marro.encoders.encoder import Encoder
from marro.encoders.pretrained import PretrainedEncoder
from marro.examples import labels_seen
from marro.labels import OWN, in_order, label_key
from marro.model import RoleModel
from marro.saved import BUNDLED

# A starting model's shares of the roles weigh as much as this many new sentences.
_INHERITED_SENTENCES = 1000


@dataclass(frozen=True)
class Recipe:
    """`vectors` defaults to the bundled model's. `start` is a model to train on from."""

    config: Config
    vectors: WordVectors | None = None
    start: RoleModel | None = None

    def __post_init__(self) -> None:
        config = self.config
        if self.start:
            if self.vectors:
                raise UsageError("A model to start from has its own vectors. Drop --vectors.")
            for name in DESIGN:
                if (old := getattr(self.start.config, name)) != getattr(config, name):
                    raise UsageError(f"The model to start from has {name} {old}. Keep it so.")
        elif config.encoder == "sent2vec":
            if not self.vectors:
                raise UsageError(
                    "This preset needs word and bigram vectors. Learn them with "
                    "`lexray roles pretrain ARCHIVE --kind sent2vec --out DIR`, and add --vectors."
                )
            config.check_heads(self.vectors.table.shape[1])

    def encoder(self) -> Encoder:
        if not self.start:
            return new_encoder(self.config, self.vectors or WordVectors.load(BUNDLED))
        old = self.start.network.encoder
        saved = old.transformer.description() if isinstance(old, PretrainedEncoder) else None
        encoder = new_encoder(self.config, self.start.vectors, saved)
        encoder.load_state_dict(old.state_dict())
        return encoder

    def labels(self, documents: Sequence[LabelledDocument]) -> dict[str, list[str]]:
        """The roles to give, by label set. A small corpus may lack some of a starting model's."""
        return {
            name: in_order(name, [*roles, *self._inherited_shares(name)])
            for name, roles in labels_seen(documents).items()
        }

    def inherited_counts(self, label_set: str, roles: Sequence[str]) -> NDArray[np.float64]:
        """What the starting model adds to each role's count of sentences, for the prior."""
        shares = self._inherited_shares(label_set)
        return np.array([_INHERITED_SENTENCES * shares.get(role, 0.0) for role in roles])

    def _inherited_shares(self, label_set: str) -> dict[str, float]:
        # Two users' own sets need have nothing in common.
        if not self.start or label_set == OWN or label_set not in self.start.labels:
            return {}
        shares = self.start.network.head(label_set).log_prior.exp().tolist()
        return dict(zip(self.start.labels[label_set], shares, strict=True))

    def new_model(
        self, labels: Mapping[str, list[str]], documents: Sequence[LabelledDocument]
    ) -> RoleModel:
        vectors = self.start.vectors if self.start else self.vectors or WordVectors.load(BUNDLED)
        if self.config.is_transformer:
            words = vocabulary_for([d.sentences for d in documents], vectors.vocabulary)
            vectors = WordVectors(words, np.zeros((0, 0), np.float16))
        model = RoleModel(self.config, labels, vectors, self.encoder())
        if self.start:
            _take_weights(model, self.start)
        return model

    def key(self, documents: Sequence[Sequence[LabelledDocument]], detail: object) -> str:
        """Names the work of this recipe on these sets of documents."""
        digest = hashlib.sha256(json.dumps([__version__, asdict(self.config), detail]).encode())
        digest.update(json.dumps([[vars(d) for d in part] for part in documents]).encode())
        if self.config.is_transformer and os.path.isdir(self.config.transformer):
            # A user's own folder may be trained again under the same name.
            digest.update(repr(list(locate(self.config.transformer).children())).encode())
        if self.vectors:
            digest.update(self.vectors.table.tobytes())
        for weight in self.start.network.state_dict().values() if self.start else ():
            digest.update(weight.cpu().numpy().tobytes())
        return digest.hexdigest()[:24]


@torch.no_grad()
def _take_weights(model: RoleModel, start: RoleModel) -> None:
    """Every shared layer, and the output of each role that the old model also has by that name."""
    shared = {k: v for k, v in start.network.state_dict().items() if not k.startswith("heads.")}
    model.network.load_state_dict(shared, strict=False)
    for name, labels in model.labels.items():
        # A user's own set may extend either of ours.
        roles = list(map(label_key, labels))
        keys = {s: list(map(label_key, old_roles)) for s, old_roles in start.labels.items()}
        source = max(keys, key=lambda s: (s == name, len({*roles} & {*keys[s]})))
        known = keys[source]
        new = torch.tensor([i for i, role in enumerate(roles) if role in known]).long()
        old = torch.tensor([known.index(role) for role in roles if role in known]).long()
        # A model that has just been trained may still be on a GPU.
        theirs = {k: w.cpu() for k, w in start.network.head(source).named_parameters()}
        for key, weight in model.network.head(name).named_parameters():
            if key == "crf.transitions":
                weight[new[:, None], new] = theirs[key][old[:, None], old]
            else:
                weight[new] = theirs[key][old]
