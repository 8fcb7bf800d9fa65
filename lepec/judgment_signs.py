"""Telling a court's judgment from someone's account of a dispute, which may mention courts too."""

import re
from collections.abc import Sequence

_HEAD_CHARACTERS = 1500
_CITATION = re.compile(r"\W*Neutral Citation", re.I)
_STATEMENT = re.compile(r".{0,400}\bstatement of (?:\w+ )?facts\b", re.I | re.S)
_HEADINGS = (
    r"^.{0,150}?(?:[A-Z]{3}[^.]{0,60} vs?\.? [A-Z]{3}|\bIn re [A-Z]{3})|Neutral Citation",
    r"\b(?:IN THE [A-Z ,]*COURT|(?:SUPREME|HIGH|DISTRICT|TAX) COURT|COURT OF APPEALS?|TRIBUNAL)\b"
    r"|\b(?:J ?U ?D ?G ?M ?E ?N ?T|OPINION|O ?R ?D ?E ?R)\b",
    r"\b[A-Z][A-Za-z]+,? (?:C\.? ?J|L\.?J|JJ?)\.(?! [A-Z][a-z]+ [a-z])|\bJUSTICE\b|(?i:per curiam)",
)
# A court speaks of its own decision in the first person or the present tense. A narrator does not.
_VOICE = (
    r"\b(?:we (?:\w+ )?(?:hold|conclude|affirm|reverse|vacate|remand)|in (?:my|our) judgment"
    r"|we are (?:\w+ )?of (?:the )?(?:\w+ )?(?:opinion|view)|delivered the opinion)\b",
    r"\blearned (?:\w+ )?(?:counsel|advocate|judge)\b",
    r"\b(?:appeals?|petitions?|application|motion|judgment|claim) (?:\w+ )?"
    r"(?:is|are|stands?|must be)"
    r"(?: \w+,?)? (?:allowed|dismissed|affirmed|reversed|granted|denied|refused|disposed of)\b"
    r"|\b(?:I|we) (?:\w+ ){0,2}(?:allow|dismiss) (?:the|this|these) (?:appeal|claim|application)"
    r"|\bso ordered\b|\bit is (?:hereby )?ordered\b"
    r"|\b(?:judgment|order|decree) (?:affirmed|reversed)\.",
    r"\b(?:this court|before us|the court below|(?:appellant|respondent|petitioner|defendant)s? "
    r"(?:contends?|submits?|argues?) that)\b",
)


def is_judgment(sentences: Sequence[str]) -> bool:
    """It takes two kinds of sign. In doubt it says no, since reading too much loses no facts."""
    text = " ".join(sentences)
    if _CITATION.match(text):
        return True
    if _STATEMENT.match(text):
        return False
    signs = [re.search(pattern, text[:_HEAD_CHARACTERS]) for pattern in _HEADINGS]
    voice = [re.search(pattern, text, re.I) for pattern in _VOICE]
    return any(voice) and sum(map(bool, signs + voice)) >= 2
