import json
import random
from dataclasses import replace
from statistics import fmean, stdev

import pytest
from scipy import stats

from lexray.errors import UsageError
from marro.compare import compare
from marro.results import DocumentResult, Results

ROLES = ["FAC", "ARG", "RATIO", "RPC"]


def run(accuracy, folds=range(3), documents=6):
    results = []
    for fold in folds:
        for n in range(documents):
            gold = random.Random(f"{fold} {n}").choices(ROLES, [9, 5, 5, 1], k=20)
            rng = random.Random(f"{fold} {n} {accuracy}")
            predicted = [x if rng.random() < accuracy else rng.choice([*ROLES, "?"]) for x in gold]
            results.append(DocumentResult("uk", "marro", f"{fold}-{n // 2}", fold, gold, predicted))
    return Results(f"run {accuracy}", {}, results)


def test_the_t_test_is_paired_and_two_tailed():
    a, b = run(0.4), run(0.9)
    found = compare(a, b)["uk"]
    gains = [b.folds("uk")[n].macro_f1 - a.folds("uk")[n].macro_f1 for n in range(3)]
    t = fmean(gains) / (stdev(gains) / 3**0.5)
    assert (found.t, found.p) == pytest.approx((t, 2 * stats.t.sf(t, 2)))
    assert found.difference == pytest.approx(b.mean("uk").macro_f1 - a.mean("uk").macro_f1)
    assert 0 < found.interval[0] < found.difference < found.interval[1]


def test_the_interval_matches_rescoring_every_possible_resample():
    a, b = run(0.4, range(2), 2), run(0.9, range(2), 2)
    draws = [[0, 0], [0, 1], [1, 1]]

    def f1(results, picks):
        return Results("", {}, [results.documents[i] for i in picks]).mean("uk").macro_f1

    picks = [x + [i + 2 for i in y] for x in draws for y in draws]
    gains = [f1(b, chosen) - f1(a, chosen) for chosen in picks]
    # Each resample has a chance of 1 in 16 or more, so the extremes are the interval's ends.
    assert compare(a, b)["uk"].interval == pytest.approx((min(gains), max(gains)))


def test_the_seed_decides_and_the_order_of_documents_does_not():
    a, b = run(0.4), run(0.5)
    backwards = replace(b, documents=b.documents[::-1])
    assert compare(a, b) == compare(a, backwards) != compare(a, b, seed=1)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda ds: ds[1:], "documents of uk differ: in fold 1, only A has 0-0"),
        (lambda ds: [replace(ds[0], fold=1), *ds[1:]], "folds of uk differ"),
        (lambda ds: [replace(ds[0], gold=["PRE"] * 20), *ds[1:]], "gold labels of uk differ"),
        (lambda ds: [replace(d, fold=d.fold + 3) for d in ds], "no fold"),
        (lambda ds: [replace(d, corpus="india") for d in ds], "no corpus"),
    ],
)
def test_unlike_runs_are_refused(change, words):
    a = run(0.4)
    with pytest.raises(UsageError, match=words):
        compare(a, replace(a, documents=change(a.documents)))


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (run(0.4), run(0.9), ["Paired two-tailed t-test over 3 folds", "excludes 0"]),
        (run(0.4), run(0.4), ["identical"]),
        (run(0.4), run(0.9, [1]), ["left out: 1, 3", "No t-test", "over 6 documents"]),
        (run(0.4, documents=1), run(0.9, documents=1), ["No bootstrap"]),
    ],
)
def test_the_command(lexray, tmp_path, a, b, expected):
    a.save(tmp_path / "a")
    b.save(tmp_path / "b")
    command = ["roles", "compare", tmp_path / "a", tmp_path / "b"]
    text = lexray(*command).stdout
    assert [words for words in expected if words not in text] == []
    assert json.loads(lexray(*command, "--json").stdout, parse_constant=pytest.fail)["corpora"]


def test_a_folder_without_results(lexray, tmp_path):
    done = lexray("roles", "compare", tmp_path, tmp_path / "missing")
    assert done.returncode == 2 and "no readable scores.json" in done.stderr
