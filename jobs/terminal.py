"""Writing to the terminal: results to stdout, progress and notes to stderr."""

import json
import os
import re
import shutil
import sys
import textwrap
from itertools import cycle
from typing import Any

from marro.labelled import LabelledText
from marro.labels import LONG_NAMES, NONE, to_marro

_COLOURS = {"FAC": 34, "RLC": 33, "ARG": 35, "RATIO": 32, "STA": 36, "PRE": 96, "RPC": 31, NONE: 90}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _plain(text: str, stream: Any) -> str:
    """A document or a file name must not be able to send the terminal commands."""
    encoding = stream.encoding or "utf-8"
    return _CONTROLS.sub("?", text).encode(encoding, "replace").decode(encoding)


def show(text: str) -> None:
    print(_plain(text, sys.stdout))


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def note(text: str) -> None:
    print(_plain(text, sys.stderr), file=sys.stderr)


def progress(total: int | None, unit: str) -> Any:
    """A bar that appears once a run proves long. In a log it moves only now and then."""
    from tqdm import tqdm

    class Lines(tqdm):  # type: ignore[misc]
        """A log cannot be written over, so each count gets a line, once."""

        shown = None

        def display(self, *_: Any, **__: Any) -> None:
            if self.n != self.shown:
                self.shown = self.n
                print(self, file=self.fp, flush=True)

    options = {"total": total, "unit": f" {unit}", "delay": 2, "smoothing": 0.05}
    if sys.stderr.isatty():
        return tqdm(mininterval=0.2, **options)
    return Lines(mininterval=10, leave=False, **options)


def show_judgment(judgment: LabelledText) -> None:
    """On a terminal, wrapped and in colour. In a pipe, one line a sentence."""
    is_terminal = sys.stdout.isatty()
    coloured = (is_terminal or bool(os.environ.get("FORCE_COLOR"))) and not os.environ.get(
        "NO_COLOR"
    )
    roles = {sentence.role for sentence in judgment}
    margin = max(map(len, roles))
    spare = cycle([*_COLOURS.values()][:-1])
    colours = {role: _COLOURS.get(to_marro(role)) or next(spare) for role in sorted({*roles, NONE})}
    wrapper = textwrap.TextWrapper(
        max(30, min(shutil.get_terminal_size().columns, 120) - margin - 8)
    )

    def paint(text: str, role: str) -> str:
        return f"\033[{colours[role]}m{text}\033[0m" if coloured else text

    lines: list[str] = []
    page, previous = None, None
    for sentence in judgment:
        if previous and sentence.paragraph != previous.paragraph:
            lines += [] if to_marro(sentence.role) == to_marro(previous.role) == NONE else [""]
        if sentence.page is not None and sentence.page > (page or 0):
            page = sentence.page
            lines.append(paint(f"[page {page}]", NONE))
        role, text = _plain(sentence.role, sys.stdout), _plain(sentence.text, sys.stdout)
        if is_terminal:
            text = ("\n" + " " * (margin + 7)).join(wrapper.wrap(text))
        lines.append(paint(f"{role:{margin}} {sentence.confidence:.2f}  {text}", sentence.role))
        previous = sentence
    if is_terminal and roles <= set(_COLOURS):
        lines += [
            "",
            *(paint(f"{r:{margin}} {name}", r) for r, name in LONG_NAMES.items() if r in roles),
        ]
    print("\n".join(lines))
