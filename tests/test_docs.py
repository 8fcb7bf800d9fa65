import re
from dataclasses import fields
from pathlib import Path

from marro.config import Config

ROOT = Path(__file__).parent.parent


def test_the_readmes_python_runs(capsys):
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)
    exec(snippet, {})
    assert capsys.readouterr().out.splitlines()[-1].startswith("RPC ")


def test_every_setting_is_documented():
    page = (ROOT / "docs/models.md").read_text()
    assert [field.name for field in fields(Config) if f"`{field.name}`" not in page] == []


def test_the_bundled_model_has_the_default_recipe(model):
    assert model.config == Config()


def test_the_queries_run(lexray, examples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lexray("label", examples / "*.txt", "--out", "labelled")
    Path("metadata.csv").write_text("file,judge\nfictional-bail-order.txt,Fictional J.\n")
    printed = []
    for snippet in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/querying.md").read_text(), re.S
    ):
        exec(snippet, {})
        printed.append(capsys.readouterr().out)
    for expected, found in zip(["allowed", "RATIO", "Fictional J.", ""], printed, strict=True):
        assert expected in found
