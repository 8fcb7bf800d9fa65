import io
import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from jobs.score_report import results_text
from lexray.errors import UsageError
from marro.labels import OWN
from marro.results import DocumentResult, Results

RESULTS = Results(
    "run",
    {"seed": 1},
    [
        DocumentResult("a/b", OWN, "x", 0, ["$\\b$", "Claim", "Claim"], ["Claim"] * 3),
        DocumentResult("a/b", OWN, "x", 2, ["Claim", "आदेश"], ["stray", "आदेश"]),
        DocumentResult("uk", "marro", "y", 0, ["RPC"], ["RPC"]),
        DocumentResult("uk", "marro", "z", 1, ["FAC"], ["RPC"]),
    ],
)


def test_scores_are_pooled_in_a_fold_then_averaged():
    folds, mean = RESULTS.folds("a/b"), RESULTS.mean("a/b")
    assert list(folds) == [0, 2] and folds[0].absent == ["आदेश"] and mean.absent == []
    assert (folds[0].macro_precision, folds[0].macro_recall) == pytest.approx((1 / 3, 1 / 2))
    assert (mean.macro_precision, mean.macro_f1) == pytest.approx((5 / 12, (0.4 + 0.5) / 2))
    assert list(RESULTS.mean("uk").roles) == ["FAC", "RPC"]


def test_the_text_has_each_fold_and_what_it_lacks():
    text = results_text(RESULTS)
    assert "fold 3: macro-F1 0.500" in text and "(no examples of आदेश)" in text
    assert "Claim 0.67/1.00/0.80 0.00/0.00/0.00" in " ".join(text.split())


@pytest.mark.filterwarnings("error::UserWarning")
def test_saving_and_loading(storage):
    RESULTS.save(storage)
    assert Results.load(storage) == RESULTS
    report = json.loads((storage / "scores.json").read())
    assert report["config"] == {"seed": 1}
    assert [fold["fold"] for fold in report["corpora"]["a/b"]["folds"]] == [0, 2]
    for name in ("confusion-uk.png", "confusion-a%2Fb.png"):
        Image.open(io.BytesIO((storage / name).read())).verify()


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("scores.json", lambda _: "[]", "no readable"),
        ("scores.json", lambda text: text.replace('version": 1', 'version": 2'), "Upgrade"),
        ("predictions.jsonl", lambda text: text[:-9], "no readable"),
        ("predictions.jsonl", lambda text: text.partition("\n")[2], "does not match"),
    ],
)
def test_a_damaged_folder_is_refused(tmp_path, name, damage, words):
    RESULTS.save(tmp_path)
    (tmp_path / name).write_text(damage((tmp_path / name).read_text()))
    with pytest.raises(UsageError, match=words):
        Results.load(tmp_path)


def test_plotting_writes_nothing_to_the_home_folder(tmp_path):
    code = "from marro.confusion_plot import confusion_png; confusion_png('a', 'a', 'a', '')"
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "MPL"))}
    subprocess.run([sys.executable, "-c", code], env=kept | {"HOME": str(tmp_path)}, check=True)
    assert [path for path in tmp_path.rglob("*") if "matplotlib" in str(path)] == []
