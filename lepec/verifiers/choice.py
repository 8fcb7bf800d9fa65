"""Which verifier to use, in a form that can be saved or sent to a worker."""

from dataclasses import dataclass
from typing import Literal

from lexray.language_models import LanguageModel, open_language_model

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class VerifierChoice:
    """`encoder` serves the fast verifier and the measures. With `llm`, that model answers."""

    encoder: str = DEFAULT_ENCODER
    llm: str | None = None
    server: str | None = None
    concurrency: int = 4

    @property
    def kind(self) -> Literal["fast", "local", "server"]:
        return "fast" if self.llm is None else "local" if self.server is None else "server"

    def language_model(self) -> LanguageModel:
        assert self.llm is not None
        return open_language_model(self.llm, self.server, concurrency=self.concurrency)
