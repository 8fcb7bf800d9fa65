"""Normative claims and the theories behind them."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from normative.classifier import ClaimClassifier

__all__ = ["ClaimClassifier"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line can read the settings without waiting."""
    if name == "ClaimClassifier":
        from normative.classifier import ClaimClassifier

        return ClaimClassifier
    raise AttributeError(name)
