"""Rhetorical roles of a judgment's sentences, after MARRO (Bambroo et al., 2025)."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from marro.model import RoleModel

__all__ = ["RoleModel"]


def __getattr__(name: str) -> Any:
    # On demand, so that a job's driver and `--help` never load PyTorch.
    if name == "RoleModel":
        from marro.model import RoleModel

        return RoleModel
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
