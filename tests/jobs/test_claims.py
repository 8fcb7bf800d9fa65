# ruff: noqa: F811
import csv
import json
import subprocess
import sys

import pytest

from normative.seeds import Seed, seeds_csv
from tests.normative.fictional import (  # noqa: F401
    UNSEEN,
    WORDING,
    config,
    encoder,
    seeds_file,
    settings,
)


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def shelf(tmp_path):
    (folder := tmp_path / "shelf").mkdir()
    for thing in UNSEEN[:3]:
        (folder / f"{thing}.txt").write_text(" ".join(t.format(thing) for t in WORDING.values()))
    return folder


@pytest.fixture
def claims(lexray, seeds_file, config):
    return lambda *args: lexray("claims", *args, "--seeds", seeds_file, "--config", config)


def test_mining_accounts_for_every_input_and_resumes(claims, shelf, storage, rows):
    (shelf / "blank.txt").write_text("\n")
    (shelf / "hindi.txt").write_text("अपील खारिज की जाती है। " * 9)
    assert "Found 6 claims" in claims("mine", shelf, "--out", storage).stdout
    documents = {row["doc_id"]: row for row in rows(storage, "documents")}
    assert [row["status"] for row in documents.values() if row["error"]] == ["empty", "unsupported"]
    for hit in (hits := rows(storage, "sentences")):
        assert documents[hit["doc_id"]]["text"][hit["start"] : hit["end"]] == hit["text"]
        assert [seed["label"] for seed in hit["nearest_seeds"]] == [hit["label"]] * 3
    assert [(hit["index"], hit["label"]) for hit in hits] == [(0, "liberty"), (1, "need")] * 3

    (shelf / "barn.txt").write_text(WORDING["none"].format("barn"))
    summary = json.loads(claims("mine", shelf, "--out", storage, "--json").stdout)
    assert (summary["already_done"], summary["labels"]) == (4, {"liberty": 2, "need": 2})
    assert (storage / "claims.csv").read().count(b"\n") == 5
    assert "other classifier" in claims("mine", shelf, "--out", storage, "--gate", "off").stderr


def test_all_keeps_every_line_and_the_export_stays_text(claims, tmp_path, rows):
    lines = [WORDING["none"].format("cart"), "=" + WORDING["need"].format("cart"), "mill " * 99]
    (path := tmp_path / "a.txt").write_text("\n".join(lines))
    result = claims("mine", path, "--split", "lines", "--all", "--out", tmp_path / "out", "--json")
    assert json.loads(result.stdout)["truncated_sentences"] == 1
    assert [row["label"] for row in rows(tmp_path / "out", "sentences")][:2] == ["none", "need"]
    exported = table(tmp_path / "out/claims.csv")
    assert "'" + lines[1] in [row["text"] for row in exported]
    assert "none" not in [row["label"] for row in exported]


def test_a_wrong_encoder_leaves_no_folder(claims, shelf, tmp_path):
    result = claims("mine", shelf, "--encoder", shelf, "--out", tmp_path / "out")
    assert (result.returncode, (tmp_path / "out").exists()) == (2, False)


def test_mining_on_ray_gives_the_same_claims(claims, command, shelf, seeds_file, config, tmp_path):
    claims("mine", shelf, "--out", tmp_path / "here")
    options = ["--seeds", seeds_file, "--config", config, "--workers", 1, "--out", tmp_path / "ray"]
    subprocess.run(command("claims", "mine", shelf, *options), check=True)
    assert table(tmp_path / "ray/claims.csv") == table(tmp_path / "here/claims.csv")


def test_evaluation_by_document_of_a_classifier_and_of_a_folder(claims, lexray, shelf, tmp_path):
    gold = [
        Seed(WORDING["liberty"].format("barn"), "Liberty", "barn"),
        Seed("must get a barn from the rich", "need", "barn"),
        Seed(WORDING["liberty"].format("cart"), "need", "cart.txt"),
        Seed(WORDING["need"].format("house"), "need", "cart.txt"),
    ]
    (path := tmp_path / "gold.csv").write_bytes(seeds_csv(gold))
    found = json.loads(claims("evaluate", path, "--json").stdout)
    assert (found["left_out"], found["documents"]["cart.txt"]["precision"]) == (1, 0)

    claims("mine", shelf, "--out", tmp_path / "out")
    found = json.loads(
        lexray("claims", "evaluate", path, "--mined", tmp_path / "out", "--json").stdout
    )
    counts = {
        name: (d["claims"], d["found"], d["correct"]) for name, d in found["documents"].items()
    }
    assert counts == {"shelf/barn.txt": (2, 2, 2), "shelf/cart.txt": (1, 2, 0)}
    path.write_bytes(seeds_csv([Seed("A new one.", "merit")]))
    assert "line 2: no seed has the label `merit`" in claims("evaluate", path).stderr


def test_tuning_finds_the_better_gate_and_passes_over_a_bad_encoder(claims, encoder, tmp_path):
    space = {"gate": ["learned", "off"], "encoder": [encoder, str(tmp_path)]}
    (path := tmp_path / "space.json").write_text(json.dumps(space))
    options = ["--space", path, "--gate", "off", "--out", tmp_path / "out", "--json"]
    report = json.loads(claims("tune", *options).stdout)
    assert (report["best"]["gate"], list(report["failures"])) == ("learned", [str(tmp_path)])
    assert [trial["macro_f1"] > 0.9 for trial in report["trials"]] == [True, False]
    assert json.loads((tmp_path / "out/best.json").read_text()) == report["best"]


def test_the_probe_reports_each_change(claims, tmp_path):
    found = json.loads(claims("probe", "--out", tmp_path / "changes.csv", "--json").stdout)
    assert found["cues"]["need"] == ["families", "poor", "rich"]
    assert (found["tests"]["negate"]["sentences"], found["tests"]["negate"]["before"]) == (12, 1)
    changed = {row["changed"] for row in table(tmp_path / "changes.csv")}
    assert "Poor families ... get a mill from the rich." in changed


def test_the_study_goes_on_without_a_model_and_is_the_same_on_tune(
    lexray, command, seeds_file, encoder, tmp_path
):
    models = {"keyword": encoder, "mean": encoder, "sbert": [encoder, str(tmp_path)]}
    grid = {"embeddings": models, "kmeans": {"clusters": 2}, "dbscan": {"eps": [0.01, 99]}}
    (path := tmp_path / "grid.json").write_text(json.dumps(grid))
    args = ["claims", "cluster", seeds_file, "--grid", path, "--out", (out := tmp_path / "out")]
    text = lexray(*args).stdout
    assert "Ran 9 of 12 configurations" in text and "6 sentences have no key word" in text
    report = json.loads((out / "study.json").read_text())
    best, worst = report["results"][0], report["results"][-1]
    assert (best["ari"], best["awh"], worst["ari"], worst["awh"]) == (1, 0.5, 0, 0.5)
    assert len([p for p in out.glob("*.png") if p.read_bytes().startswith(b"\x89PNG")]) == 3

    path.write_text(json.dumps(grid | {"embeddings": models | {"sbert": encoder}}))
    on_tune = subprocess.run(command(*args, "--workers", 1, "--json"), capture_output=True)
    assert json.loads(on_tune.stdout)["results"] == report["results"]


def test_help_imports_nothing_heavy():
    code = (
        "import sys, jobs.cli as c; c.build_parser(); print({'torch', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
