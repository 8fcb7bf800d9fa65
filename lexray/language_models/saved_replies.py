"""A language model whose written replies are stored as they come, so that a crash wastes none."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from lexray.language_models.language_model import Answer, LanguageModel, NoAnswer, Unfinished
from lexray.workspace import Workspace, digest


class SavedReplies(LanguageModel):
    """A failure is not stored, and neither are probabilities."""

    def __init__(self, model: LanguageModel, work: Workspace) -> None:
        self.name, self.server = model.name, model.server
        self._model, self._work = model, work

    @property
    def fingerprint(self) -> str:
        return self._model.fingerprint

    def _each(self, ask: Callable[[str], Answer], prompts: Iterable[str]) -> Iterator[Answer]:
        return self._model._each(ask, prompts)

    def _generate(self, prompt: str, max_tokens: int) -> str | NoAnswer:
        key = digest([self.fingerprint, prompt, max_tokens])
        if saved := self._work.result(key):
            return (Unfinished if saved["unfinished"] else str)(saved["reply"])
        reply = self._model._generate(prompt, max_tokens)
        if isinstance(reply, str):
            self._work.add_result(
                key, {"reply": reply, "unfinished": isinstance(reply, Unfinished)}
            )
        return reply

    def _likelihoods(
        self, prompts: Iterable[str], options: Sequence[str]
    ) -> Iterator[list[float] | NoAnswer]:
        return self._model._likelihoods(prompts, options)
