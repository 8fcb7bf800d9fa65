"""The English words that most often mark a claim as normative."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_KINDS = {
    "obligation": r"should(?:n['’]?t)?|ought(?:n['’]?t)?",
    "necessity": r"must(?:n['’]?t)?|needs?|ha(?:ve|s) to|required?|necessary",
    "request": r"please|urge|suggest|recommend|propose|let['’]?s|let us|why not|^let",
    "judgment": r"(?:un)?just|(?:un)?fair|right|wrong|(?:il)?legitimate|(?:im)?moral\w*"
    r"|deserves?|entitled|duty",
}
_PATTERNS = [re.compile(rf"\b(?:{words})\b", re.IGNORECASE) for words in _KINDS.values()]
ANY_CUE = re.compile("|".join(pattern.pattern for pattern in _PATTERNS), re.IGNORECASE)
CUE_KINDS = len(_KINDS)


def cue_features(texts: Sequence[str]) -> NDArray[np.float32]:
    """[texts, kinds]: 1 where the text has a cue of that kind."""
    found = [[bool(pattern.search(text)) for pattern in _PATTERNS] for text in texts]
    return np.array(found, np.float32).reshape(-1, CUE_KINDS)
