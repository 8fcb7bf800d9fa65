import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN

from lexray.errors import UsageError
from lexray.vectors import WordVectors
from lexray.words import Vocabulary
from normative.study.clustering import Sample, ari, awh, ranked
from normative.study.grid import PAPER_KEYWORDS, Embedding, Grid, find_keyword, preset_path
from normative.study.routines import classical_vectors, word_vectors

LABELS = list("aabbccdd")


def test_the_papers_grid():
    grid = Grid.read(preset_path("paper"), 4)
    assert (len(grid), len(grid.embeddings)) == (875, 25)
    assert sum(clusterer.algorithm == "kmeans" for clusterer in grid.clusterers) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("embeddings: {bert: [a]}\nkmeans:", "'bert' is no setting"),
        ("embeddings: {sbert: a}", "needs a model"),
        ("embeddings: {sbert: a}\ndbscan: {eps: [0]}", "eps is"),
        ("embeddings: [a]\nkmeans:", "must hold settings"),
    ],
)
def test_a_wrong_grid_is_explained(tmp_path, text, message):
    (path := tmp_path / "grid.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        Grid.read(path, 4)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Pay taxes on income, says Taxation.", "Taxation"),
        ("Income taxpayers pay.", "taxpayers"),
        ("Private pay", "pay"),
        ("Syntax is payable.", None),
    ],
)
def test_key_words_go_by_precedence(text, word):
    span = find_keyword(text, PAPER_KEYWORDS)
    assert (span and text[slice(*span)]) == word


def test_awh_cannot_tell_one_cluster_from_a_perfect_clustering_but_ari_can():
    perfect, one, noise = np.arange(8) // 2, np.zeros(8, int), np.full(8, -1)
    assert [awh(LABELS, found) for found in (perfect, one, noise)] == [0.25] * 3
    assert [ari(LABELS, found) for found in (perfect, one, noise)] == [1, 0, 0]
    assert ari(LABELS, perfect - 1) < 1


@hypothesis_settings(max_examples=5)
@given(st.integers(0, 99))
def test_shared_distances_give_plain_dbscans_clusters(seed):
    rows = np.random.default_rng(seed).normal(size=(8, 4)) + 9 * np.eye(4)[np.arange(8) // 2]
    clusterers = Grid.read(preset_path("paper"), 4).clusterers[::3]
    results = Sample(Embedding("sbert", "a"), rows, LABELS, LABELS, 2).cluster(clusterers)
    for c, result in zip(clusterers[1:], results[1:], strict=True):
        assert result.assignment == list(DBSCAN(c.eps, min_samples=c.min_members).fit_predict(rows))
    assert (ranked(results)[0].ari, results[0].stability) == (1, 1)


def test_the_word_routines_match_the_models_own_states(encoder):
    from transformers import AutoModel, AutoTokenizer

    texts = ["Owners keep tax free", "Owners keep"]
    found = word_vectors(encoder, texts, PAPER_KEYWORDS)
    with torch.no_grad():
        tokens = AutoTokenizer.from_pretrained(encoder)(texts[0], return_tensors="pt")
        states = AutoModel.from_pretrained(encoder)(**tokens)[0][0].numpy()
    assert found[0] == pytest.approx(np.array([states[3], states[1:-1].mean(0)]), abs=0.02)
    assert found[1, 0] == pytest.approx(found[1, 1])


def test_classical_vectors_of_each_kind_are_averaged(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, WordEmbeddings

    (glove := tmp_path / "glove.txt").write_text("rich 1 0\npoor 0 3\n")
    table = np.array([[0, 0], [0, 0], [1, 0], [0, 3]], np.float16)
    WordVectors(Vocabulary(["rich", "poor"]), table).save(tmp_path / "own")
    modules = [WordEmbeddings.from_text_file(str(glove)), Pooling(2)]
    SentenceTransformer(modules=modules).save(str(tmp_path / "hub"), create_model_card=False)
    for model in (glove, tmp_path / "own", tmp_path / "hub"):
        found = classical_vectors(str(model), ["Rich or poor.", "Zebras."])
        assert found.tolist() == [[0.5, 1.5], [0, 0]]
