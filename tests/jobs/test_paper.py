from jobs.cli import build_parser
from jobs.paper import _vectors
from lexray.storage import locate


def test_vectors_are_learned_again_only_for_another_archive(corpus_folder, tmp_path):
    line = ["roles", "paper", "corpus", "--archive", str(corpus_folder), "--out", "out"]
    args, out = build_parser().parse_args(line), locate(tmp_path / "out")
    _vectors(args, out)
    _vectors(args, out)
    assert len(list(out.children())) == 1
    (corpus_folder / "new.txt").write_text("The barge was sold. " * 9)
    assert "barge" in _vectors(args, out).vocabulary.words
