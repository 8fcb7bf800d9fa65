"""What every kind of language model offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class NoAnswer:
    """One prompt failed, and the others may not. `reason` holds none of the prompt."""

    reason: str


class Unfinished(str):
    """A reply that stopped at `max_tokens`, so its end is missing."""


TOO_LONG = NoAnswer("the prompt is too long for the model")


class LanguageModel(ABC):
    """A prompt is one message from the user. Answers come in the order of the prompts.

    A fault that every prompt would meet raises `UsageError` or `JobFailed`.
    """

    name: str
    server: str | None = None

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Of all that is known to shape the answers, but for the prompt. It never holds a key."""

    def generate(self, prompts: Iterable[str], max_tokens: int) -> Iterator[str | NoAnswer]:
        """Each prompt's reply, without sampling, up to `max_tokens` long."""
        if max_tokens < 1:
            raise ValueError(f"max_tokens is {max_tokens}. Give 1 or more.")
        return self._each(lambda prompt: self._generate(prompt, max_tokens), prompts)

    def probabilities(
        self, prompts: Iterable[str], options: Sequence[str]
    ) -> Iterator[list[float] | NoAnswer]:
        """For each prompt, how likely the reply is to begin as each option does. They sum to 1."""
        if not options or len({option.strip() for option in options} - {""}) < len(options):
            raise ValueError(f"The options {list(options)} must be distinct and not empty.")

        def scaled(found: list[float] | NoAnswer) -> list[float] | NoAnswer:
            if isinstance(found, NoAnswer):
                return found
            # Also where a model overflowed and gave NaN.
            if not (total := sum(found)) > 0:
                return NoAnswer("the reply is none of the options")
            return [likelihood / total for likelihood in found]

        return map(scaled, self._likelihoods(prompts, options))

    def _each(self, ask: Callable[[str], Answer], prompts: Iterable[str]) -> Iterator[Answer]:
        return map(ask, prompts)

    @abstractmethod
    def _generate(self, prompt: str, max_tokens: int) -> str | NoAnswer: ...

    @abstractmethod
    def _likelihoods(
        self, prompts: Iterable[str], options: Sequence[str]
    ) -> Iterator[list[float] | NoAnswer]: ...
