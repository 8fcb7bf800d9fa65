"""`lexray claims cluster`: the paper's study.

A trial holds all of one embedding's configurations, since Tune's cost for a trial is far above
that of clustering a few dozen sentences.
"""

import json
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from jobs.claims.setup import labelled_of
from jobs.claims.trials import run_tasks
from jobs.terminal import note, progress, show, show_json
from lexray.errors import UsageError
from lexray.storage import Location, locate
from lexray.tables.records import csv_bytes
from lexray.workspace import FOLDER, check_own_folder, workspace
from normative.seeds import NONE, Seed, checked, shortened, starter_seeds
from normative.study import plots
from normative.study.clustering import MAX_SENTENCES, Result, Sample, ranked
from normative.study.grid import Clusterer, Grid, find_keyword, preset_path
from normative.study.vectors import embed_grid

_FILES = ("results.csv", "clusters.csv", "study.json", "top-twenty.png", "make-up.png", "map.png")
# In configurations times sentences. The paper's study is 35,000, and takes less than Ray's start.
_WORTH_RAY = 300_000
_SHOWN = 10


def run(args: Namespace) -> int:
    rows, out = _sentences(args), locate(args.out)
    texts, labels = [row.text for row in rows], [row.label for row in rows]
    path = preset_path(args.preset) if args.grid is None else locate(args.grid, args.s3_anonymous)
    grid = Grid.read(path, len(set(labels)))
    uses_keywords = any(embedding.routine == "keyword" for embedding in grid.embeddings)
    lacking = [text for text in texts if uses_keywords and not find_keyword(text, grid.keywords)]
    count = len(texts) - (len(lacking) if grid.no_keyword == "drop" else 0)
    if count < (needed := max(2, *(c.clusters or 0 for c in grid.clusterers))):
        which = "sentences" if count == len(texts) else "sentences with a key word"
        raise UsageError(f"{count} {which} cannot make {needed} clusters. Change the grid.")
    check_own_folder(out, _FILES)
    cache = out / FOLDER / "vectors" if args.cache is None else locate(args.cache)
    with workspace(out, None if args.cache is None else cache, keep_results=True):
        with progress(len(grid.embeddings), "embeddings") as bar:
            embedded = embed_grid(grid, texts, cache, bar.update)
        for cause in embedded.failures.values():
            note(f"Skipped: {cause}")
        if not embedded.vectors:
            raise UsageError("No model of the grid can be loaded. Check their names.")
        samples = [Sample.of(e, v, texts, labels, grid) for e, v in embedded.vectors.items()]
        found: dict[int, list[Result]] = {}
        is_large = len(samples) > 1 and len(grid) * len(texts) >= _WORTH_RAY
        shared = samples, grid.clusterers
        run_tasks(_trial, range(len(samples)), shared, is_large, args, found.__setitem__)
        results = ranked([result for number in sorted(found) for result in found[number]])
        report = {
            "sentences": len(texts),
            "configurations": len(grid),
            "seeds": grid.seeds,
            "failures": embedded.failures,
            "no_keyword": {"handling": grid.no_keyword, "sentences": lacking},
            "results": list(map(_row, results)),
        }
        _write(out, report, results, samples)
    if args.json:
        show_json(report)
    else:
        show(_report(results, report, args.out))
    return 0


def _sentences(args: Namespace) -> list[Seed]:
    args.sentences = args.seeds if args.sentences is None else args.sentences
    given = starter_seeds() if args.sentences is None else labelled_of(args)
    rows = checked([row for row in given if args.with_none or row.label != NONE], args.sentences)
    if len({row.label for row in rows}) < 2:
        raise UsageError(f"{args.sentences} has one theory. Give two, or add --with-none.")
    if len(rows) > MAX_SENTENCES:
        raise UsageError(f"{args.sentences} has over {MAX_SENTENCES:,} sentences. Give a sample.")
    return rows


def _trial(number: int, shared: tuple[list[Sample], list[Clusterer]]) -> list[Result]:
    return shared[0][number].cluster(shared[1])


def _row(result: Result) -> dict[str, Any]:
    scores = {name: getattr(result, name) for name in ("ari", "ari_sd", "stability", "awh")}
    return {
        **asdict(result.embedding),
        **asdict(result.clusterer),
        **{name: round(value, 6) for name, value in scores.items()},
        "clusters_found": result.clusters,
        "noise": result.noise,
        "sentences": len(result.assignment),
    }


def _write(
    out: Location,
    report: dict[str, Any],
    results: Sequence[Result],
    samples: Sequence[Sample],
) -> None:
    sample_of = {sample.embedding: sample for sample in samples}
    best = [(result, sample_of[result.embedding]) for result in results[:2]]
    result, sample = best[0]
    members = sorted(zip(result.assignment, sample.labels, sample.texts, strict=True))
    contents = [
        csv_bytes(list(report["results"][0]), [list(row.values()) for row in report["results"]]),
        csv_bytes(("cluster", "label", "text"), members),
        json.dumps(report, indent=2).encode() + b"\n",
        plots.top_twenty(results),
        plots.make_up(best),
        plots.map_of(result, sample),
    ]
    for name, data in zip(_FILES, contents, strict=True):
        (out / name).publish(data)


def _report(results: Sequence[Result], report: dict[str, Any], out: str) -> str:
    lines = [
        f"Ran {len(results):,} of {report['configurations']:,} configurations on "
        f"{report['sentences']:,} sentences. The best by adjusted Rand index (0 is chance):",
        "    ARI     SD  stable    AWH  clusters  noise",
        *(
            f"{r.ari:7.3f}{r.ari_sd:7.3f}{r.stability:8.2f}{r.awh:7.3f}{r.clusters:10}{r.noise:7}"
            f"  {plots.name_of(r)}"
            for r in results[:_SHOWN]
        ),
        f"SD and `stable`, the ARI between two runs, are over {report['seeds']} seeds of k-means. "
        "DBSCAN's noise points\ncount as one cluster for AWH, and as a cluster each for ARI.",
    ]
    if lacking := report["no_keyword"]["sentences"]:
        is_dropped = report["no_keyword"]["handling"] == "drop"
        lines.append(
            f'{len(lacking):,} sentences have no key word, such as "{shortened(lacking[0], 50)}"\n'
            f"The `keyword` routine {'leaves them out' if is_dropped else 'takes their mean'}."
        )
    if failures := report["failures"]:
        lines.append(f"{len(failures)} models could not be had: {', '.join(failures)}")
    return "\n".join([*lines, f"{out} has every result, the best clusters and three plots."])
