import shutil

import numpy as np
import pytest
import safetensors.torch
import torch

from lexray.errors import UsageError
from lexray.sentence_cache import SentenceCache
from lexray.transformer import Transformer

SENTENCES = ["The appeal is allowed.", "", "The tenant paid no rent to the landlord. " * 20, "No."]


@pytest.mark.parametrize("trained", [0, 2, 3])
@pytest.mark.parametrize(
    "kind", ["bert", "roberta", "distilbert", "electra", "mpnet", "modernbert", "deberta-v2"]
)
def test_the_cut_encoder_matches_the_plain_one(make_encoder, kind, trained):
    cut = Transformer.pretrained(make_encoder(kind), trained, 256)
    ids, truncated = cut.tokenize(SENTENCES)
    assert (truncated, len(ids[2])) == (1, 64)
    plain = torch.cat([cut.model(torch.from_numpy(one)[None])[0][:, 0] for one in ids])
    torch.testing.assert_close(cut(ids), plain, atol=1e-4, rtol=0)
    cached = cut(cut.frozen_states(ids))
    torch.testing.assert_close(cached, plain, atol=0.02, rtol=0)
    if trained:
        weights = [weight for weight in cut.parameters() if weight.requires_grad]
        found, expected = (
            torch.cat([g.flatten() for g in torch.autograd.grad(side[:, 0].sum(), weights)])
            for side in (cached, plain)
        )
        assert (found - expected).norm() < 0.02 * expected.norm()


def test_a_special_token_in_a_sentence_stays_text(make_encoder):
    (ids,), _ = Transformer.pretrained(make_encoder(), 2, 256).tokenize(["the [SEP] appeal"])
    assert ids.tolist().count(3) == 1


def test_mistakes_are_named(make_encoder, tmp_path):
    with pytest.raises(UsageError, match="cannot be loaded"):
        Transformer.pretrained(str(tmp_path), 2, 256)
    with pytest.raises(UsageError, match="has 3 layers"):
        Transformer.pretrained(make_encoder(), 4, 256)


@pytest.mark.parametrize("cause", ["no tokenizer", "lacks weights", "cannot be loaded"])
def test_an_incomplete_encoder_is_refused(make_encoder, tmp_path, cause):
    folder = shutil.copytree(make_encoder(), tmp_path / "encoder")
    file = folder / "model.safetensors"
    if cause == "no tokenizer":
        for path in folder.glob("tokenizer*"):
            path.unlink()
    elif cause == "lacks weights":
        weights = safetensors.torch.load(file.read_bytes())
        safetensors.torch.save_file({k: w for k, w in weights.items() if ".0." not in k}, file)
    else:
        file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(UsageError, match=cause):
        Transformer.pretrained(str(folder), 2, 256)


def test_each_sentence_is_computed_once_for_each_model(storage):
    asked = []

    def get(model, sentences):
        def compute(new):
            asked.extend(new)
            return [np.full((len(text), 2), ord(text[0]), np.float16) for text in new]

        return [
            array[:, 0].tolist() for array in SentenceCache(storage, model).get(sentences, compute)
        ]

    assert get("m", ["a", "bb", "a"]) == [[97], [98, 98], [97]]
    assert get("m", ["c", "bb"]) == [[99], [98, 98]]
    assert get("other", ["c"]) == [[99]]
    assert asked == ["bb", "a", "c", "c"]
    for entry in list(storage.walk()):
        if "index" not in entry.name:
            (storage / entry.name).publish(b"cut short")
    assert (get("m", ["a"]), len(asked)) == ([[97]], 5)


def with_memory_for(cut, tokens):
    """Gives the sizes of the batches that were refused."""
    refused = []

    def allocate(_, args):
        if (size := args[0].numel()) > tokens:
            refused.append(size)
            raise torch.OutOfMemoryError("CUDA out of memory")

    cut.model.get_input_embeddings().register_forward_pre_hook(allocate)
    return refused


@pytest.mark.parametrize("way", ["whole", "frozen", "from states"])
@torch.inference_mode()
def test_batches_shrink_when_memory_runs_out(make_encoder, judgment, way):
    cut = Transformer.pretrained(make_encoder(), 2, 256)
    ids, _ = cut.tokenize(judgment.split(".") * 3)
    states = cut.frozen_states(ids)
    run = {
        "whole": lambda: cut(ids),
        "frozen": lambda: torch.from_numpy(np.concatenate(cut.frozen_states(ids))),
        "from states": lambda: cut(states),
    }[way]
    expected, refused = run(), with_memory_for(cut, 100)
    torch.testing.assert_close(run(), expected, atol=2e-3 if way == "frozen" else 1e-5, rtol=0)
    assert 0 < len(refused) <= 5
    refused.clear()
    run()
    assert not refused


def test_a_want_of_memory_that_smaller_batches_cannot_mend_is_raised(make_encoder):
    cut = Transformer.pretrained(make_encoder(), 2, 256)
    ids, _ = cut.tokenize(SENTENCES)
    refused = with_memory_for(cut, 20)
    with pytest.raises(torch.OutOfMemoryError):
        cut([ids[3]] * 16)
    with torch.no_grad(), pytest.raises(torch.OutOfMemoryError):
        cut([ids[2]] * 4)
    assert refused == [64, 256, 128, 64]
