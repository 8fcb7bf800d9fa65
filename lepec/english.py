"""Whether facts are in English. Of any other language, an English model's likenesses are noise."""

import re
from functools import lru_cache

from lexray.document import Unreadable
from lexray.language import check_language, plain_english

# Slang and jargon are in no word list, but come among these, which other languages hardly have.
_SURE = re.compile(r"\b(?:the|and|that|it|not|with|this|from|his|she|they|you|my|after|which)\b")
_SURE_SHARE = 0.03
_PART = 2000


@lru_cache(maxsize=1)
def is_english(facts: str) -> bool:
    """In doubt, as for a few words, it says yes."""
    try:
        check_language(
            [facts[at : at + _PART] for at in range(0, len(facts), _PART)], plain_english()
        )
    except Unreadable:
        sure = len(_SURE.findall(facts.lower()))
        return sure > max(1, _SURE_SHARE * len(facts.split()))
    return True
