"""A language model behind an OpenAI-compatible chat API."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

from lexray.errors import UsageError
from lexray.language_models.endpoint import Endpoint, Rejected
from lexray.language_models.language_model import (
    TOO_LONG,
    Answer,
    LanguageModel,
    NoAnswer,
    Unfinished,
)
from lexray.language_models.prompt_text import inert
from lexray.workspace import digest

_TOP_TOKENS = 20
_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|too (long|large)|maximum (model |prompt )?length", re.I
)
_FILTERED = NoAnswer("the server's content filter refused the prompt")


class ServerModel(LanguageModel):
    def __init__(self, name: str, server: str, concurrency: int = 4, timeout: float = 300) -> None:
        if concurrency < 1:
            raise UsageError(f"The concurrency is {concurrency}. Give 1 or more.")
        self._endpoint = Endpoint(server, concurrency, timeout)
        self.name, self.server, self._concurrency = name, self._endpoint.url, concurrency

    @property
    def fingerprint(self) -> str:
        return digest([self.server, self.name])

    def _each(self, ask: Callable[[str], Answer], prompts: Iterable[str]) -> Iterator[Answer]:
        # Few calls are queued, since each may cost money that is wasted if the run stops. Unlike an
        # executor's, this pool's threads do not hold up Ctrl-C while they wait on the server.
        waiting: deque[AsyncResult[Answer]] = deque()
        with ThreadPool(self._concurrency) as pool:
            for prompt in prompts:
                waiting.append(pool.apply_async(ask, (prompt,)))
                if len(waiting) >= 2 * self._concurrency:
                    yield waiting.popleft().get()
            yield from (call.get() for call in waiting)

    def _generate(self, prompt: str, max_tokens: int) -> str | NoAnswer:
        def read(choice: Any) -> str:
            reply: str = choice["message"].get("content") or ""
            return (Unfinished if choice.get("finish_reason") == "length" else str)(reply.strip())

        return self._ask(prompt, read, max_tokens=max_tokens)

    def _likelihoods(
        self, prompts: Iterable[str], options: Sequence[str]
    ) -> Iterator[list[float] | NoAnswer]:
        """The API shows only the likeliest first tokens. An option not among them gets 0."""

        def read(choice: Any) -> list[float] | NoAnswer:
            if not choice.get("logprobs"):
                raise UsageError(
                    f"{self.server} gives no log-probabilities for {self.name}. "
                    "Use another model or server, or ask for a written answer."
                )
            first = (choice["logprobs"].get("content") or [{}])[0]
            found, undecided = [0.0] * len(options), 0.0
            for entry in first.get("top_logprobs") or ():
                begun = _begun_by(entry["token"], options)
                if len(begun) == 1:
                    found[begun[0]] += math.exp(entry["logprob"])
                elif begun:
                    undecided += math.exp(entry["logprob"])
            if undecided > max(found):
                return NoAnswer("the reply's first token fits more than one option")
            return found

        fields = {"max_tokens": 1, "logprobs": True, "top_logprobs": _TOP_TOKENS}
        return self._each(lambda prompt: self._ask(prompt, read, **fields), prompts)

    def _ask(self, prompt: str, read: Callable[[Any], Answer], **fields: Any) -> Answer | NoAnswer:
        messages = [{"role": "user", "content": inert(prompt)}]
        request = {"model": self.name, "messages": messages, "temperature": 0} | fields
        try:
            reply = self._endpoint.post("chat/completions", request)
        except Rejected as error:
            if error.status == 413 or _OVERFLOW.search(error.detail):
                return TOO_LONG
            if "content_filter" in error.detail:
                return _FILTERED
            if error.status == 404:
                raise UsageError(
                    f"{self.server} has no model {self.name}, or no chat API ({error.summary}).\n"
                    "Check --llm, and that --server is the API's root, which often ends in /v1."
                ) from None
            raise
        try:
            # Some servers cut a long prompt and answer anyway. No word is less than a token.
            if 0 < ((reply.get("usage") or {}).get("prompt_tokens") or 0) < len(prompt.split()):
                return TOO_LONG
            choice = reply["choices"][0]
            return _FILTERED if choice.get("finish_reason") == "content_filter" else read(choice)
        except (LookupError, TypeError, AttributeError, OverflowError):
            raise self._endpoint.not_the_api() from None


def _begun_by(token: str, options: Sequence[str]) -> list[int]:
    start = token.strip().casefold()
    return [i for i, option in enumerate(options) if start and option.casefold().startswith(start)]
