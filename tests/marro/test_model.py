import json

import numpy as np
import pytest

from lexray.document import Unreadable
from lexray.errors import UsageError
from marro import RoleModel
from marro.cues import read_cues
from marro.labels import LABEL_SETS
from marro.saved import BUNDLED


def role_of(labelled, words):
    (role,) = (sentence.role for sentence in labelled if words in sentence.text)
    return role


def test_the_bundled_model_is_small_and_gives_both_label_sets(model):
    assert sum(path.stat().st_size for path in BUNDLED.iterdir()) < 15e6
    assert model.labels == {name: list(labels) for name, labels in LABEL_SETS.items()}


@pytest.mark.parametrize(
    ("words", "marro", "build"),
    [
        ("bought the building", "FAC", "FAC"),
        ("for the appellant submitted", "ARG", "ARG_PETITIONER"),
        ("No decree for eviction", "STA", "STA"),
        ("no reason to read it", "RATIO", "ANALYSIS"),
        ("accordingly allowed", "RPC", "RPC"),
        ("THESSALY", "NONE", "NONE"),
    ],
)
def test_plain_cases(model, judgment, words, marro, build):
    assert role_of(model.label(judgment), words) == marro
    assert role_of(model.label(judgment, "build"), words) == build


def test_cause_titles(model, examples):
    for path in examples.glob("*.txt"):
        assert role_of(model.label_file(path), "COURT OF") == "NONE"
    order = model.label_file(examples / "fictional-bail-order.txt", "build")
    assert role_of(order, "COURT OF") == "PREAMBLE"


def test_confidence_is_the_marginal_of_the_role(model, judgment):
    labelled = model.label(judgment)
    (marginals,) = model.probabilities([[sentence.text for sentence in labelled]])
    np.testing.assert_allclose(marginals.sum(axis=1), 1, atol=1e-5)
    for sentence, row in zip(labelled, marginals, strict=True):
        assert sentence.confidence == row[model.labels["marro"].index(sentence.role)]
        assert labelled.text[sentence.start : sentence.end] == sentence.text


def test_a_documents_labels_do_not_depend_on_its_batch(model, judgment):
    sentences = [sentence.text for sentence in model.label(judgment)]
    documents = [sentences, sentences[5:9], [], sentences * 150, ["..."], sentences[::-1]]
    for document, together in zip(documents, model.predict(documents), strict=True):
        (alone,) = model.predict([document])
        assert together.roles == alone.roles
        np.testing.assert_allclose(together.confidence, alone.confidence, atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "La cour d'appel a rejeté la demande du salarié, au motif que le contrat de travail "
        "avait été rompu d'un commun accord entre les parties. Le pourvoi est rejeté.",
        "Die Revision des Beklagten gegen das Urteil des Landgerichts wird zurückgewiesen. "
        "Er hat die Kosten des Verfahrens zu tragen.",
        "El tribunal desestima el recurso de casación interpuesto contra la sentencia de la "
        "Audiencia Provincial, con imposición de las costas a la parte recurrente.",
        "अपीलकर्ता ने उच्च न्यायालय के निर्णय को चुनौती दी है। अपील खारिज की जाती है।",
    ],
    ids=["French", "German", "Spanish", "Hindi"],
)
def test_other_languages_are_refused(model, text):
    with pytest.raises(Unreadable, match="language"):
        model.label(text)


def test_fragments_are_labelled(model):
    assert len(model.label("The appeal is dismissed.")) == 1
    assert len(model.label("Venkatasubramanian Kalvani Belliyar v. Thirunavukkarasu Thessaly")) == 1
    assert len(model.label("")) == 0


def test_cues_follow_numbering_and_quotations():
    bare, cues = read_cues(
        ["1. It said:", "“14. Be fair.", "Be quick.", "Be kind.”", "2. We agree."]
    )
    assert bare == ["It said:", "Be fair.", "Be quick.", "Be kind.”", "We agree."]
    assert (cues[:, 0] > 0).tolist() == [True, False, False, False, True]
    assert (cues[:, -1] > 0).tolist() == [False, False, True, True, False]


def test_saving_is_exact_and_destroys_nothing(model, judgment, tmp_path):
    model.save(tmp_path / "m")
    assert RoleModel.load(tmp_path / "m").label(judgment) == model.label(judgment)
    with pytest.raises(UsageError, match="already holds a model"):
        model.save(tmp_path / "m")
    with pytest.raises(UsageError, match="something other"):
        model.save(tmp_path, replace=True)


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    model.save(tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"cut short")
    with pytest.raises(UsageError, match="damaged"):
        RoleModel.load(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99, "kind": "roles"}))
    with pytest.raises(UsageError, match="Upgrade"):
        RoleModel.load(tmp_path)
