"""The paper's LLM-Select ablation: a language model rates the questions, with no data to go on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lexray.language_models import LanguageModel, NoAnswer, quoted

PROMPT = (
    "We must judge whether a legal issue is relevant to the facts of a case. Would the answer to "
    "the question below help to tell relevant issues from irrelevant ones? Answer Yes or No.\n\n"
    "Question: {question}\nWould it help?"
)


def rate_questions(model: LanguageModel, questions: Sequence[str]) -> NDArray[np.float32]:
    """[questions]: how likely the model is to call each one useful, or NaN where that failed."""
    prompts = (PROMPT.format(question=quoted(question)) for question in questions)
    found = model.probabilities(prompts, ("Yes", "No"))
    return np.array([np.nan if isinstance(p, NoAnswer) else p[0] for p in found], np.float32)
