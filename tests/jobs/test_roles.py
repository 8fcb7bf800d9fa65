import json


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
