"""Matplotlib figures that need no display and write nothing to the user's home."""

import io
import os
import tempfile
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """Matplotlib's first import writes a font cache, by default to the user's home."""
    with tempfile.TemporaryDirectory() as scratch:
        chosen = os.environ.setdefault("MPLCONFIGDIR", scratch)
        try:
            from matplotlib.figure import Figure
        finally:
            if chosen == scratch:
                del os.environ["MPLCONFIGDIR"]
    return Figure((width, height))


def png_bytes(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="png", dpi=130, bbox_inches="tight", backend="agg")
    return buffer.getvalue()
