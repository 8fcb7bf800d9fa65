"""The relevance of a legal issue to a case's facts (LePREC)."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lepec.design import Design
    from lepec.model import IssueModel
    from lepec.pairs import Pair, read_pairs
    from lepec.pool import Question, read_pool
    from lepec.ranking import rank_issues
    from lepec.scoring import Scorer
    from lepec.verifiers.choice import VerifierChoice

__all__ = [
    "Design",
    "IssueModel",
    "Pair",
    "Question",
    "Scorer",
    "VerifierChoice",
    "rank_issues",
    "read_pairs",
    "read_pool",
]
_MODULES = ("pairs", "pool", "verifiers.choice", "scoring", "design", "model", "ranking")


def __getattr__(name: str) -> Any:
    """PyTorch is imported only once something needs it."""
    for module in _MODULES if name in __all__ else ():
        if found := getattr(importlib.import_module(f"lepec.{module}"), name, None):
            return found
    raise AttributeError(f"module 'lepec' has no attribute {name!r}")
