"""One contract for every preset."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from lexray.errors import UsageError
from lexray.storage import locate
from lexray.transformer import Transformer
from lexray.vectors import WordVectors
from lexray.workspace import Workspace
from marro import RoleModel, training
from marro.corpus import Corpus, LabelledDocument, read_corpus
from marro.encoders.averaged import AveragedEncoder
from marro.evaluation import evaluate, fold_fits
from marro.presets import ABLATIONS, PRESETS
from marro.recipe import Recipe
from marro.training import Training, train
from marro.tuning import Trial, inner_fits

CONFIGS = PRESETS | ABLATIONS


@pytest.fixture
def corpus(corpus_folder):
    return read_corpus(corpus_folder)


@pytest.fixture
def vectors(corpus):
    return WordVectors.learn([d.sentences for d in corpus.documents], "sent2vec", width=20)


@pytest.fixture
def small(make_encoder, vectors):
    def recipe(name, **changes):
        config = replace(CONFIGS[name], transformer=make_encoder(), learning_rate=0.01, **changes)
        shift = min(config.shift_size, 4)
        config = replace(config, filters=32, width=20, lstm_size=16, shift_size=shift)
        return Recipe(config, vectors if config.encoder == "sent2vec" else None)

    return recipe


@pytest.mark.parametrize("name", CONFIGS)
def test_it_learns_and_is_saved_whole(small, corpus, tmp_path, name, monkeypatch):
    *documents, unseen = corpus.documents
    recipe = small(name, epochs=20)
    model = train(documents, recipe.config, recipe.vectors)
    assert evaluate(model, Corpus("unseen", [unseen])).macro_f1 > 0.9
    model.save(tmp_path / "m")
    monkeypatch.delattr(Transformer, "pretrained")
    alone = model.probabilities([unseen.sentences[:5]])[0]
    loaded = RoleModel.load(tmp_path / "m")
    np.testing.assert_array_equal(loaded.probabilities([unseen.sentences[:5]])[0], alone)
    batch = [documents[0].sentences * 2, [], unseen.sentences[:5]]
    np.testing.assert_allclose(loaded.probabilities(batch)[2], alone, atol=1e-4)
    assert len(loaded.label("The appeal is dismissed. No costs.")) == 2


@pytest.mark.parametrize(
    ("name", "storage"),
    [
        ("default", "local"),
        ("mtl-marro", "local"),
        ("mtl-tf-marro", "s3"),
        ("mtl-bert-sc", "local"),
    ],
    indirect=["storage"],
)
def test_a_resumed_run_matches_an_unbroken_one(small, corpus, storage, monkeypatch, name):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    args = corpus.documents, small(name, epochs=5), storage / "cache"
    unbroken = Training(*args).finish().network.state_dict()
    # For `mtl-bert-sc`, one stop is in each of its two stages.
    for start, stop in [(0, 2), (2, 4), (4, None)]:
        resumed = Training(*args, storage / "checkpoint")
        assert resumed.epoch == start
        model = resumed.finish(until=stop)
    torch.testing.assert_close(model.network.state_dict(), unbroken, rtol=0, atol=0)


def test_a_resumed_run_keeps_its_loss_scale(small, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(training, "fast_dtype", lambda _: torch.float16)
    args = corpus.documents, small("marro-base", epochs=2), locate(tmp_path), locate(tmp_path / "c")
    first = Training(*args)
    first._scaler = torch.amp.GradScaler("cpu", init_scale=512)
    first.finish(until=1)
    assert Training(*args)._scaler.state_dict() == first._scaler.state_dict()


@pytest.mark.parametrize(
    ("name", "changes", "share"),
    [
        ("default", {}, 1),
        ("mtl-marro", {}, 1),
        ("mtl-tf-marro", {}, 0.1),
        ("default", {"encoder": "transformer", "attention_heads": 8}, 0.1),
        ("tf-marro", {"attention_rate": 1}, 1),
        ("marro-base", {"attention_rate": 0.5}, 0.5),
    ],
)
def test_attention_has_a_rate_of_its_own(small, corpus, tmp_path, name, changes, share):
    fit = Training(corpus.documents, small(name, **changes), locate(tmp_path))
    rates = {w: group["peak"] for group in fit._optimiser.param_groups for w in group["params"]}
    assert {rates[w] for w in fit.model.network.attention.parameters()} == {0.01 * share}
    assert {rates[w] for w in fit.model.network.lstm.parameters()} == {0.01}


@pytest.mark.parametrize("name", ["default", "mtl-marro", "mtl-tf-marro", "mtl-bert-sc", "hsln"])
def test_a_test_folds_labels_change_none_of_its_predictions(small, corpus, tmp_path, name):
    corpus = replace(corpus, documents=[distinct(d) for d in corpus.documents])
    recipe = small(name, epochs=2)
    (fit,) = fold_fits([corpus], recipe, 3, [1])
    tested = {document.id for document in fit.tests[0].documents}
    documents = [
        replace(d, labels=["STA", *d.labels[:0:-1]]) if d.id in tested else d
        for d in corpus.documents
    ]
    (other,) = fold_fits([replace(corpus, documents=documents)], recipe, 3, [1])
    before, after = fit.run(locate(tmp_path / "a")), other.run(locate(tmp_path / "b"))
    assert [d.gold for d in before] != [d.gold for d in after]
    assert [d.predicted for d in before] == [d.predicted for d in after]
    for inner in inner_fits([corpus], recipe, 3, test_fold=1, inner=2):
        assert inner.training
        assert tested.isdisjoint(document.id for document in inner.documents)


def test_a_trial_takes_no_checkpoint_from_another_search(small, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    fits = inner_fits([corpus], small("default", epochs=10), 3, test_fold=0, inner=2)
    used, new = (Workspace(locate(tmp_path / name), locate(tmp_path)) for name in "ab")
    list(islice(Trial(fits[:1], used).scores(), 9))
    assert next(Trial(fits, used).scores()) == next(Trial(fits, new).scores())


def distinct(document):
    return replace(document, sentences=[f"{document.id}: {s}" for s in document.sentences])


def test_frozen_layers_run_once_a_sentence(small, corpus, tmp_path, monkeypatch):
    seen, real = [], Transformer.frozen_states
    monkeypatch.setattr(Transformer, "_check_cut", lambda _: None)
    monkeypatch.setattr(
        Transformer, "frozen_states", lambda t, ids: seen.extend(ids) or real(t, ids)
    )
    for name in ("tf-marro", "mtl-bert-sc"):
        for fit in fold_fits([corpus], small(name, epochs=2), 2):
            fit.run(locate(tmp_path))
    assert len(seen) == len({s for document in corpus.documents for s in document.sentences})


def test_only_the_last_two_layers_are_trained(small, corpus):
    recipe = small("tf-marro", epochs=1)
    before = recipe.encoder().transformer.model.state_dict()
    after = train(corpus.documents, recipe.config).network.encoder.transformer.model.state_dict()
    changed = {name[:15] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"encoder.layer.1", "encoder.layer.2"}


def test_a_sentence_is_the_mean_of_its_words_and_bigrams(vectors):
    ids = [vectors.vocabulary.rank(word) + 2 for word in (b"the", b"appeal")]
    bigram = vectors.bigrams.tolist().index(ids) - len(vectors.bigrams)
    table = vectors.table.astype(np.float32)
    expected = [table[[*ids, bigram]].mean(0), 0 * table[0], table[ids[0]], table[ids[1]]]
    found = AveragedEncoder(vectors).prepare(["The appeal zzz", "", "the", "appeal"])
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_training_on_from_the_bundled_model(model, judgment):
    sentences = [sentence.text for sentence in model.label(judgment)]
    (roles,) = (p.roles for p in model.predict([sentences]))
    own = LabelledDocument("a", sentences, [*roles[:-1], "Costs"], "own")
    tuned = train([own], replace(model.config, epochs=1, learning_rate=1e-6), start=model)
    assert set(tuned.labels["own"]) == set(own.labels)
    assert np.mean(np.array(tuned.predict([sentences])[0].roles) == roles) > 0.8
    with pytest.raises(UsageError, match="lstm_size 96"):
        train([own], replace(model.config, lstm_size=8), start=model)


def test_a_small_corpus_does_not_wreck_the_starting_model(model, corpus, judgment):
    tuned = train(corpus.documents, start=model)
    assert tuned.labels == {"marro": model.labels["marro"]}
    before, after = ([sentence.role for sentence in m.label(judgment)] for m in (model, tuned))
    assert np.mean(np.array(before) == after) > 0.75


def test_a_transformer_takes_its_language_from_its_corpus(small):
    sentences = ["la cour rejette le pourvoi et condamne le demandeur aux dépens"] * 3
    document = LabelledDocument("a", sentences, ["RPC"] * 3, "marro")
    model = train([document], small("tf-marro", epochs=1).config)
    assert [sentence.role for sentence in model.label(sentences[0])] == ["RPC"]


def test_a_transformer_model_has_no_vectors_to_lend(small, corpus, tmp_path):
    train(corpus.documents, small("tf-marro", epochs=1).config).save(tmp_path / "m")
    with pytest.raises(UsageError, match="no word vectors"):
        WordVectors.load(tmp_path / "m")


def test_work_is_not_reused_once_an_encoders_folder_changes(small, tmp_path):
    recipe = Recipe(replace(small("tf-marro").config, transformer=str(tmp_path)))
    before = recipe.key([], None)
    (tmp_path / "model.safetensors").touch()
    assert recipe.key([], None) != before
