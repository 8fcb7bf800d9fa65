"""A picture of which roles are taken for which."""

import textwrap
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lexray.figures import new_figure, png_bytes

_CELL_INCHES = 0.62
_MAX_INCHES = 24


def confusion_png(
    gold: Sequence[str], predicted: Sequence[str], labels: Sequence[str], title: str
) -> bytes:
    """A row for each of `labels`. Any other label that was predicted gets a column too."""
    columns = [*labels, *sorted(set(predicted) - set(labels))]
    pairs = Counter(zip(gold, predicted, strict=True))
    counts = np.array([[pairs[row, column] for column in columns] for row in labels])
    # Shading by count would leave every row but the commonest role's blank.
    shares = counts / counts.sum(axis=1, keepdims=True)

    cell = min(_CELL_INCHES, _MAX_INCHES / len(columns))
    figure = new_figure(cell * len(columns), cell * len(labels))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    # Where cells shrink to fit many labels, their figures would be too small to read.
    for row, column in np.argwhere(counts) if cell == _CELL_INCHES else ():
        share = shares[row, column]
        style = {"ha": "center", "color": "white" if share > 0.6 else "black"}
        axes.text(column, row, f"{share:.0%}", style, va="bottom", size=10)
        axes.text(column, row + 0.07, f"{counts[row, column]:,}", style, va="top", size=7.5)
    # A user's label may hold dollar signs, which are not mathematics.
    axes.set_xticks(
        range(len(columns)),
        columns,
        parse_math=False,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
    )
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Gold")
    heading = f"{textwrap.fill(title, 50)}\nshare of each row, and sentences"
    axes.set_title(heading, size=11, parse_math=False)
    return png_bytes(figure)
