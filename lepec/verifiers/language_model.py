"""A verifier that asks a language model, and reads how likely it is to reply Yes rather than No."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lepec.pairs import Pair
from lepec.text_parts import halves
from lepec.verifiers.verifier import Answers, Verifier
from lexray.language_models import TOO_LONG, LanguageModel, NoAnswer, quoted
from lexray.workspace import digest

# What most prompts share comes first, and little follows the question: a causal model reads the
# facts once, but the question and all after it every time.
PROMPT = (
    "Read the facts of a case and a legal issue. Then answer the question with Yes or No.\n\n"
    "Facts: {facts}\n\nIssue: {issue}\n\nQuestion: {question}\nYes or No?"
)
OPTIONS = ("Yes", "No")
_LONG_FACTS = "halved until they fit; the highest probability"

_Cell = tuple[str, str]
"""An issue and a question, both quoted."""


class LanguageModelVerifier(Verifier):
    """Facts too long for the model are halved until they fit, and the part that most says yes
    gives the answer. That suits a question about what happened, but not one about what never did.
    """

    def __init__(self, model: LanguageModel) -> None:
        super().__init__()
        self.model = model
        self.fingerprint = digest([model.fingerprint, PROMPT, OPTIONS, _LONG_FACTS])

    def answers(self, pairs: Sequence[Pair], questions: Sequence[str]) -> Answers:
        self.so_far = found = np.full((len(pairs), len(questions)), np.nan, np.float32)
        # In this order, neighbours share the most.
        rows = sorted(range(len(pairs)), key=lambda row: (pairs[row].facts, pairs[row].issue))
        columns = sorted(range(len(questions)), key=questions.__getitem__)
        asked = [quoted(question) for question in questions]

        def prompts() -> Iterator[str]:
            for row in rows:
                facts, issue = quoted(pairs[row].facts), quoted(pairs[row].issue)
                for column in columns:
                    yield PROMPT.format(facts=facts, issue=issue, question=asked[column])

        too_long: dict[str, list[tuple[int, int]]] = defaultdict(list)
        places = ((row, column) for row in rows for column in columns)
        for place, answer in zip(places, self.model.probabilities(prompts(), OPTIONS), strict=True):
            if answer == TOO_LONG:
                too_long[pairs[place[0]].facts].append(place)
            else:
                found[place] = self._counted(_yes(answer))
        for facts, left in too_long.items():
            cells = [(quoted(pairs[row].issue), asked[column]) for row, column in left]
            for place, combined in zip(left, self._by_halves(facts, cells), strict=True):
                found[place] = self._counted(combined)
                self.in_parts += not isinstance(combined, NoAnswer)
        return found

    def _by_halves(self, facts: str, cells: Sequence[_Cell]) -> list[float | NoAnswer]:
        """If any part fails, so does the answer, and its other parts are not asked."""
        if not (divided := halves(facts)):
            return [TOO_LONG] * len(cells)
        best: dict[int, float] = dict.fromkeys(range(len(cells)), 0.0)
        failed: dict[int, NoAnswer] = {}
        for half in divided:
            live = list(best)
            for i, answer in zip(live, self._part(half, [cells[i] for i in live]), strict=True):
                if isinstance(answer, NoAnswer):
                    failed[i] = answer
                    del best[i]
                else:
                    best[i] = max(best[i], answer)
        return [failed.get(i) or best[i] for i in range(len(cells))]

    def _part(self, facts: str, cells: Sequence[_Cell]) -> list[float | NoAnswer]:
        text = quoted(facts)
        prompts = (PROMPT.format(facts=text, issue=i, question=q) for i, q in cells)
        found = list(map(_yes, self.model.probabilities(prompts, OPTIONS)))
        if left := [i for i, answer in enumerate(found) if answer == TOO_LONG]:
            again = self._by_halves(facts, [cells[i] for i in left])
            for i, answer in zip(left, again, strict=True):
                found[i] = answer
        return found

    def _counted(self, answer: float | NoAnswer) -> float:
        if isinstance(answer, NoAnswer):
            self.failures[answer.reason] += 1
            return np.nan
        return answer


def _yes(answer: list[float] | NoAnswer) -> float | NoAnswer:
    return answer if isinstance(answer, NoAnswer) else answer[0]
