"""Scores as text for the terminal."""

from marro.results import Results
from marro.scores import RoleScore, Scores

_MARGIN = 16


def scores_text(name: str, scores: Scores) -> str:
    margin = _margin(scores)
    lines = [
        f"{name}: macro-F1 {scores.macro_f1:.3f}, weighted F1 {scores.weighted_f1:.3f}, "
        f"accuracy {scores.accuracy:.3f} on {scores.sentences:,} sentences",
        f"  {'role':{margin}}precision  recall      F1  sentences",
    ]
    lines += [
        f"  {label:{margin}}{role.precision:9.3f}{role.recall:8.3f}{role.f1:8.3f}{role.support:11,}"
        for label, role in [*scores.roles.items(), ("macro average", _macro(scores))]
    ]
    if scores.absent:
        lines.append(f"  No examples, so not in the averages: {', '.join(scores.absent)}")
    return "\n".join(lines)


def results_text(results: Results) -> str:
    return "\n\n".join(_corpus_text(results, corpus) for corpus in results.corpora)


def _corpus_text(results: Results, corpus: str) -> str:
    mean, folds = results.mean(corpus), results.folds(corpus)
    lines = [scores_text(corpus, mean)]
    for number, fold in folds.items():
        missing = ", ".join(label for label in mean.roles if label not in fold.roles)
        lines.append(
            f"  fold {number + 1}: macro-F1 {fold.macro_f1:.3f}, "
            f"precision {fold.macro_precision:.3f}, recall {fold.macro_recall:.3f}, "
            f"weighted F1 {fold.weighted_f1:.3f}"
            + (f" (no examples of {missing})" if missing else "")
        )
    if len(folds) > 1:
        rows = [("P / R / F1", [f"fold {number + 1}" for number in folds])]
        rows += [
            (label, [_cell(f.roles.get(label)) for f in folds.values()]) for label in mean.roles
        ]
        lines += [
            f"  {label:{_margin(mean)}}{''.join(f'{cell:16}' for cell in cells)}".rstrip()
            for label, cells in rows
        ]
    return "\n".join(lines)


def _macro(scores: Scores) -> RoleScore:
    return RoleScore(scores.macro_precision, scores.macro_recall, scores.macro_f1, scores.sentences)


def _cell(role: RoleScore | None) -> str:
    return f"{role.precision:.2f}/{role.recall:.2f}/{role.f1:.2f}" if role else "-"


def _margin(scores: Scores) -> int:
    return max(_MARGIN, *(len(label) + 2 for label in scores.roles))
