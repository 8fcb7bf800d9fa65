"""Whether facts are in English. Of any other language, an English model's likenesses are noise."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from lexray.document import Unreadable
from lexray.language import check_language
from lexray.words import Vocabulary

# The check goes by a language's commonest words. These are those of people's own accounts too.
_COMMONEST = (
    "the of to and in that is be it by for as was not or on which this with an are at have from "
    "has but he his her she my me we our they them their you him had been were there if would "
    "will can do did dont im ive what when about because after out who how does any no so all"
)
# Slang and jargon are in no word list, but come among these, which other languages hardly have.
_SURE = re.compile(r"\b(?:the|and|that|it|not|with|this|from|his|she|they|you|my|after|which)\b")
_SURE_SHARE = 0.03
_PART = 2000


@lru_cache(maxsize=1)
def is_english(facts: str) -> bool:
    """In doubt, as for a few words, it says yes."""
    try:
        check_language([facts[at : at + _PART] for at in range(0, len(facts), _PART)], _english())
    except Unreadable:
        sure = len(_SURE.findall(facts.lower()))
        return sure > max(1, _SURE_SHARE * len(facts.split()))
    return True


@cache
def _english() -> Vocabulary:
    words = files("lexray.layout").joinpath("common_words.txt").read_text("ascii").split()
    return Vocabulary(list(dict.fromkeys([*_COMMONEST.split(), *words])))
