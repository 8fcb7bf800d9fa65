"""The paper's language-model baseline: one prompt a sentence, zero-shot or few-shot."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from lexray.errors import UsageError
from lexray.language_models import TOO_LONG, LanguageModel, NoAnswer
from marro.corpus import Corpus, LabelledDocument
from marro.folds import fold_count, split_folds
from marro.labels import LABEL_SETS, NONE, in_order
from marro.results import DocumentResult, Results
from marro.role_prompt import RolePrompt

UNANSWERED = "(no answer)"
"""Stands in the predictions for a sentence that got no role. It counts as wrong."""

Answering = Literal["likeliest", "written"]

_UNREADABLE = NoAnswer("the reply names no single role")
_REPLY_TOKENS = 32
# An example is repeated in every prompt, so one very long sentence could crowd out all the rest.
_EXAMPLE_WORDS = 60


def prompt_results(
    corpora: Sequence[Corpus],
    model: LanguageModel,
    shots: int = 0,
    sample: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    answer: Answering | None = None,
    on_sentence: Callable[[], object] = lambda: None,
) -> Results:
    """Label each corpus, or `sample` random sentences of each, with `shots` examples a role.

    The settings' `unanswered` counts the sentences that got no role, by corpus and reason.
    """
    if shots < 0 or (sample is not None and sample < 1):
        raise UsageError(f"shots is {shots} and sample is {sample}. Give at least 0 and 1.")
    count = fold_count(corpora, folds)
    # Not every server gives probabilities, and a small local model seldom keeps to a format.
    answer = answer or ("written" if model.server else "likeliest")
    # Every corpus is checked before the first call, which may cost money.
    plan = [
        (corpus.name, *part)
        for corpus in corpora
        for part in _plan(corpus, count, shots, sample, seed)
    ]
    documents = []
    unanswered: dict[str, Counter[str]] = {corpus.name: Counter() for corpus in corpora}
    for name, fold, prompt, tests in plan:
        answers = _ask(model, prompt, [s for test in tests for s in test.sentences], answer)
        for test in tests:
            roles = []
            for _, role in zip(test.sentences, answers, strict=False):
                if isinstance(role, NoAnswer):
                    unanswered[name][role.reason] += 1
                roles.append(UNANSWERED if isinstance(role, NoAnswer) else role)
                on_sentence()
            documents.append(
                DocumentResult(name, test.label_set, test.id, fold, test.labels, roles)
            )
    too_long = sum(reasons[TOO_LONG.reason] for reasons in unanswered.values())
    if too_long == sum(len(document.gold) for document in documents):
        raise UsageError(
            f"Every prompt is too long for {model.name}. Lower --shots, or name another model."
        )
    settings = {
        "llm": model.name,
        "server": model.server,
        "answer": answer,
        "shots": shots,
        "sample": sample,
        "folds": count,
        "seed": seed,
        "unanswered": {name: dict(reasons) for name, reasons in unanswered.items()},
    }
    return Results(f"{model.name}, {shots or 'zero'}-shot", settings, documents)


def _plan(
    corpus: Corpus, count: int, shots: int, sample: int | None, seed: int
) -> Iterator[tuple[int, RolePrompt, list[LabelledDocument]]]:
    """Each fold's number, prompt, and test documents cut down to their sampled sentences."""
    total = sum(len(document.sentences) for document in corpus.documents)
    chosen = set(random.Random(seed).sample(range(total), min(sample or total, total)))
    is_chosen = (place in chosen for place in range(total))
    for fold, (training, (test,)) in enumerate(split_folds([corpus], count)):
        tests = []
        for document in test.documents:
            if kept := [i for i in range(len(document.sentences)) if next(is_chosen)]:
                sentences = [document.sentences[i] for i in kept]
                labels = [document.labels[i] for i in kept]
                tests.append(replace(document, sentences=sentences, labels=labels, raw=None))
        if not training:
            raise UsageError(
                f"{corpus.name} has only copies outside fold {fold + 1}. Add documents."
            )
        yield fold, _prompt(training, shots, random.Random(f"{seed}/{fold}")), tests


def _prompt(training: Sequence[LabelledDocument], shots: int, rng: random.Random) -> RolePrompt:
    """Even the list of a user's own roles comes from the training folds alone."""
    by_label = defaultdict(list)
    for document in training:
        for sentence, label in zip(document.sentences, document.labels, strict=True):
            by_label[label].append(sentence)
    label_set = training[0].label_set
    labels = in_order(label_set, {*LABEL_SETS.get(label_set, ())} - {NONE} | {*by_label})
    examples = []
    for label in labels:
        drawn = rng.sample(by_label[label], len(by_label[label]))
        drawn.sort(key=lambda sentence: len(sentence.split()) > _EXAMPLE_WORDS)
        examples += [(sentence, label) for sentence in drawn[:shots]]
    rng.shuffle(examples)
    return RolePrompt(label_set, labels, examples)


def _ask(
    model: LanguageModel, prompt: RolePrompt, sentences: Sequence[str], answer: Answering
) -> Iterator[str | NoAnswer]:
    texts = map(prompt.text, sentences)
    if answer == "written":
        for reply in model.generate(texts, _REPLY_TOKENS):
            yield reply if isinstance(reply, NoAnswer) else prompt.read(reply) or _UNREADABLE
    else:
        for found in model.probabilities(texts, prompt.names):
            yield found if isinstance(found, NoAnswer) else prompt.labels[found.index(max(found))]
