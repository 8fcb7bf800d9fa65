"""The MARRO paper's tables, from our results and beside its own UK figures, as Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from marro.compare import Comparison, compare
from marro.results import Results

# Macro-F1 on D_UK, from Table 3 of Bambroo et al., 2025 (arXiv:2503.10659). For BERT-BiLSTM-CRF it
# is the LEGAL-BERT row, and the language model is Gemini Pro.
PUBLISHED_UK = {
    "hsln": 0.444,
    "hier-bilstm-crf": 0.491,
    "bert-bilstm-crf": 0.600,
    "mtl-bert-sc": 0.594,
    "zero-shot": 0.248,
    "few-shot": 0.285,
    "marro-base": 0.502,
    "tf-marro": 0.608,
    "mtl-marro": 0.552,
    "mtl-tf-marro": 0.617,
}
# Each part, and the models without and with it.
_PARTS = [
    ("Attention", "mtl-marro-no-attention", "mtl-marro"),
    ("CRF", "mtl-marro-no-crf", "mtl-marro"),
    ("Shift task", "marro-base", "mtl-marro"),
    ("Attention", "hier-bilstm-crf", "marro-base"),
    ("Attention", "bert-bilstm-crf", "tf-marro"),
    ("Shift task", "tf-marro", "mtl-tf-marro"),
]


def paper_tables(runs: Mapping[str, Results], corpora: Sequence[str]) -> str:
    """`runs` is keyed by model, and each has all the corpora."""
    models = {name: runs[name] for name in PUBLISHED_UK if name in runs}
    sections = {
        "Macro precision, recall and F1": _table(
            ["Model", "Encoder", "Scored on", *(f"{c}: P, R, F1" for c in corpora), "Paper, UK F1"],
            (_overall(name, results, corpora) for name, results in models.items()),
        ),
        "Macro-F1 by fold": _table(
            ["Model", *corpora],
            (
                [name, *(_figures(f.macro_f1 for f in r.folds(c).values()) for c in corpora)]
                for name, r in runs.items()
                if "llm" not in r.settings
            ),
        ),
        **{f"F1 by role: {corpus}": _by_role(models, corpus) for corpus in corpora},
        "What each part adds to macro-F1, with its 95% interval": _table(
            ["Part", "Without", "With", *corpora], _ablations(runs, corpora)
        ),
    }
    return "\n".join(f"## {title}\n\n{table}" for title, table in sections.items() if table)


def _overall(name: str, results: Results, corpora: Sequence[str]) -> list[str]:
    settings, folds = results.settings, list(results.by_fold(corpora[0]))
    encoder = settings.get("llm") or settings.get(settings["encoder"], settings["encoder"])
    scope = f"{len(folds)} folds" if len(folds) > 1 else f"fold {folds[0] + 1} only"
    if settings.get("sample"):
        scope = f"{settings['sample']:,} sentences"
    means = map(results.mean, corpora)
    cells = [_figures([m.macro_precision, m.macro_recall, m.macro_f1]) for m in means]
    return [name, encoder, scope, *cells, _figures([PUBLISHED_UK[name]])]


def _by_role(models: Mapping[str, Results], corpus: str) -> str:
    roles = {name: results.mean(corpus).roles for name, results in models.items()}
    labels = list(dict.fromkeys(label for found in roles.values() for label in found))
    rows = (
        [name, *(f"{found[label].f1:.2f}" if label in found else "-" for label in labels)]
        for name, found in roles.items()
    )
    return _table(["Model", *labels], rows)


def _ablations(runs: Mapping[str, Results], corpora: Sequence[str]) -> Iterator[list[str]]:
    for part, without, whole in _PARTS:
        if without in runs and whole in runs:
            found = compare(runs[without], runs[whole])
            yield [part, without, whole, *(_difference(found[corpus]) for corpus in corpora)]


def _difference(found: Comparison) -> str:
    interval = " ({:+.3f} to {:+.3f})".format(*found.interval) if found.interval else ""
    return f"{found.difference:+.3f}{interval}" + ("" if found.p is None else f", p {found.p:.2f}")


def _figures(values: Iterable[float]) -> str:
    return ", ".join(f"{value:.3f}" for value in values)


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    """Empty if there are no rows. Corpus and role names are users' text, and stay text."""
    lines = [f"| {' | '.join(map(_escaped, row))} |\n" for row in (header, *rows)]
    return "".join([lines[0], "|---" * len(header) + "|\n", *lines[1:]]) if lines[1:] else ""


def _escaped(text: str) -> str:
    return re.sub(r"[\\|<\[`*]", r"\\\g<0>", text)
