import json

import pytest


def test_pretrain_train_evaluate_and_label(lexray, corpus_folder, tmp_path):
    vectors, model, config = tmp_path / "vectors", tmp_path / "model", tmp_path / "config.json"
    config.write_text('{"filters": 32, "width": 20, "learning_rate": 0.01}')
    assert (
        lexray("roles", "pretrain", corpus_folder, "--out", vectors, "--epochs", 50).returncode == 0
    )
    recipe = ["--vectors", vectors, "--config", config, "--epochs", 30]
    assert lexray("roles", "train", corpus_folder, "--out", model, *recipe).returncode == 0

    scores = json.loads(
        lexray("roles", "evaluate", corpus_folder, "--model", model, "--json").stdout
    )
    assert scores["corpus"]["macro_f1"] > 0.9
    assert "No examples" in lexray("roles", "evaluate", corpus_folder, "--model", model).stdout
    assert "RPC" in lexray("label", corpus_folder / "ship.txt", "--model", model).stdout

    assert "--replace" in lexray("roles", "train", corpus_folder, "--out", model).stderr
    assert "holds vectors" in lexray("label", corpus_folder / "ship.txt", "--model", vectors).stderr
    config.write_text('{"filter": 32}')
    assert "no setting is named filter" in lexray("roles", "cv", corpus_folder, *recipe).stderr


@pytest.mark.parametrize("recipe", ["scratch", "bundled", "transformer"])
def test_own_labels_from_a_csv_to_lexray_label(
    lexray, corpus_folder, make_encoder, tmp_path, rows, recipe, monkeypatch
):
    names = {"FAC": "Background", "ARG": "Plea", "Ratio": "Reasons", "RPC": "Final order"}
    lines = [
        f"{path.stem};{text};{names[label]}"
        for path in corpus_folder.iterdir()
        for text, label in (line.split("\t") for line in path.read_text().splitlines())
    ]
    table, model, config = tmp_path / "own.csv", tmp_path / "model", tmp_path / "config.yaml"
    table.write_text("\n".join(["Doc ID;Sentence;Label", *lines]))
    config.write_text("learning_rate: 1e-2\nepochs: 15")
    options = {
        "scratch": [],
        "bundled": ["--start-from", "bundled"],
        "transformer": ["--preset", "TF-MARRO", "--encoder", make_encoder()],
    }
    result = lexray("roles", "train", table, "--out", model, "--config", config, *options[recipe])
    assert "Final order" in result.stdout, result.stderr
    assert sorted(path.name for path in model.iterdir()) == ["model.json", "weights.safetensors"]

    table.write_text(table.read_text().replace("Final order", "FINAL_ORDER"))
    scores = json.loads(lexray("roles", "evaluate", table, "--model", model, "--json").stdout)
    assert scores["own"]["macro_f1"] > 0.9
    (tmp_path / "a.txt").write_text("\n".join(line.split(";")[1] for line in lines[:12]))
    lexray("label", tmp_path / "a.txt", "--model", model, "--out", tmp_path / "out")
    assert {row["role"] for row in rows(tmp_path / "out", "sentences")} == set(names.values())
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "Background" in lexray("label", tmp_path / "a.txt", "--model", model).stdout


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("cv corpus --preset marro-base", "--kind sent2vec"),
        ("cv corpus --encoder bert", "needs a preset with a transformer"),
        ("cv corpus --preset tf-marro --encoder corpus", "cannot be loaded"),
        ("cv corpus --only-fold 6", "no fold 6"),
        ("cv corpus --preset hsln --start-from bundled", "has encoder conv"),
        ("train corpus --out o --preset tf-marro --encoder corpus", "cannot be loaded"),
        ("train corpus --out o --cache o/cache", "inside --out"),
        ("embed corpus --cache o --preset default", "Only a transformer"),
        ("paper corpus --out o", "--archive"),
        ("paper corpus --out o --models zero-shot", "--llm"),
        ("tune corpus --out o --space corpus/ship.txt", "corpus/ship.txt"),
    ],
)
def test_a_mistake_gets_one_line(lexray, corpus_folder, monkeypatch, args, cause):
    monkeypatch.chdir(corpus_folder.parent)
    result = lexray("roles", *args.split())
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def test_a_slow_model_gets_smaller_shards(
    lexray, corpus_folder, make_encoder, tmp_path, monkeypatch
):
    model, recipe = tmp_path / "model", ["--preset", "tf-marro", "--encoder", make_encoder()]
    lexray("roles", "train", corpus_folder, "--out", model, "--epochs", 1, *recipe)
    monkeypatch.setattr("jobs.label_archive.SHARD", 50_000)
    for name, options, shards in [("fast", [], 1), ("slow", ["--model", model], 6)]:
        lexray("label", corpus_folder, "--out", tmp_path / name, *options)
        assert len(list((tmp_path / name / "documents").iterdir())) == shards
