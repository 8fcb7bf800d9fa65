import json
import pickle
import random
import shutil
import threading
import zlib

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from lexray.errors import JobFailed, UsageError
from lexray.language_models import TOO_LONG, NoAnswer, Unfinished, open_language_model, quoted
from lexray.language_models.local import LocalModel
from lexray.language_models.server import ServerModel
from tests.chat_server import ChatServer, completion, failure

KEY = "sk-fictional/0123456789"
LIMIT = 128
OPTIONS = ["Yes", "No"]
PROMPTS = ["The appeal fails. Costs?", "The appeal fails. Is it fair?", "Who won?", "The appeal"]
LOCAL = ["chat", "plain", "sliding", "seq2seq"]
KINDS = [*LOCAL, "alibi", "encoder"]
TEMPLATE = "<|turn|>{{ messages[0]['content'] }}</s>{% if add_generation_prompt %}A\n{% endif %}"


def build(kind, folder):
    """A real model with random weights, which reads a byte a token."""
    special = ["<pad>", "</s>", "<|turn|>", "@@stop@@"]
    pieces = special + sorted(pre_tokenizers.ByteLevel.alphabet())
    backend = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens(special)
    shared = {"vocab_size": len(pieces), "pad_token_id": 0, "eos_token_id": 1}
    shape = shared | {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "max_position_embeddings": LIMIT,
        "initializer_range": 0.3,
    }
    torch.manual_seed(0)
    if kind == "seq2seq":
        backend.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        config = transformers.T5Config(decoder_start_token_id=0, **sizes, **shared)
        model = transformers.T5ForConditionalGeneration(config)
    elif kind == "sliding":
        model = transformers.MistralForCausalLM(
            transformers.MistralConfig(sliding_window=8, **shape)
        )
    elif kind == "alibi":
        sizes = {"hidden_size": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
        model = transformers.BloomForCausalLM(transformers.BloomConfig(**sizes, **shared))
    elif kind == "encoder":
        model = transformers.BertForMaskedLM(transformers.BertConfig(**shape))
    else:
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**shape))
    model.save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend,
        eos_token="</s>",
        pad_token="<pad>",
        model_max_length=LIMIT,
        chat_template=TEMPLATE if kind == "chat" else None,
    ).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {kind: build(kind, tmp_path_factory.mktemp(kind)) for kind in KINDS}


@pytest.fixture
def server(monkeypatch):
    def answer(prompt):
        if len(prompt) > LIMIT:
            return failure(400, f"This model's maximum context length is {LIMIT} tokens.")
        share = (zlib.crc32(prompt.encode()) % 97 + 1) / 200
        return completion(prompt[-3:], {"Yes": share, "No": 0.3, "The": 0.1})

    monkeypatch.setenv("LEXRAY_API_KEY", KEY)
    with ChatServer() as running:
        running.answer = answer
        yield running


@pytest.fixture(params=[*LOCAL, "server"])
def llm(request):
    if request.param == "server":
        return open_language_model("tiny", request.getfixturevalue("server").url)
    return open_language_model(request.getfixturevalue("folders")[request.param])


def ask(server, **options):
    return next(ServerModel("tiny", server.url, **options).generate(["Who won?"], 4))


class TestEveryModel:
    def test_probabilities_sum_to_one_and_follow_the_prompt(self, llm):
        found = list(llm.probabilities(PROMPTS, OPTIONS))
        assert [sum(row) for row in found] == pytest.approx([1] * len(PROMPTS))
        assert len({row[0] for row in found}) == len(PROMPTS)

    def test_the_order_of_prompts_and_options_changes_nothing(self, llm):
        found = list(llm.probabilities(PROMPTS, OPTIONS))
        backwards = list(llm.probabilities(PROMPTS[::-1], OPTIONS[::-1]))
        for row, other in zip(found, backwards[::-1], strict=True):
            assert row == pytest.approx(other[::-1], abs=1e-5)

    def test_replies_are_repeatable_and_short(self, llm):
        replies = list(llm.generate(PROMPTS, 4))
        assert replies == list(llm.generate(PROMPTS[::-1], 4))[::-1]
        assert all(len(reply) <= 4 for reply in replies)

    def test_a_long_prompt_is_not_cut_and_spoils_no_other(self, llm):
        prompts = ["word " * LIMIT, "Who won?"]
        for answers in (llm.generate(prompts, 4), llm.probabilities(prompts, OPTIONS)):
            long, short = answers
            assert long == TOO_LONG and not isinstance(short, NoAnswer)

    def test_no_prompts_and_broken_text(self, llm):
        assert list(llm.generate([], 4)) == []
        assert isinstance(next(llm.generate(["half a pair \ud83d"], 4)), str)

    @pytest.mark.parametrize("options", [[], ["Yes", "Yes"], ["Yes", " "]])
    def test_bad_options_are_refused(self, llm, options):
        with pytest.raises(ValueError, match="distinct"):
            llm.probabilities(PROMPTS, options)


@pytest.mark.parametrize("kind", LOCAL)
def test_local_probabilities_match_a_plain_forward_pass(folders, kind):
    llm = open_language_model(folders[kind])
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders[kind])
    network = open_language_model(folders[kind])._model

    def likelihood(prompt, reply):
        if kind == "seq2seq":
            ids, target = tokenizer.encode(prompt), tokenizer.encode(reply)[:-1]
            logits = network(torch.tensor([ids]), labels=torch.tensor([target])).logits[0]
        else:
            text = f"<|turn|>{prompt}</s>A\n" if kind == "chat" else f"{prompt} "
            target = tokenizer.encode(reply)
            logits = network(torch.tensor([tokenizer.encode(text) + target])).logits[0]
            logits = logits[-len(target) - 1 : -1]
        return logits.log_softmax(1)[range(len(target)), target].sum().item()

    list(llm.generate(PROMPTS[:1], 4))
    found = llm.probabilities(PROMPTS, ["No", "None", "Yes"])
    for prompt, row in zip(PROMPTS, found, strict=True):
        plain = torch.tensor([likelihood(prompt, reply) for reply in ("No</s>", "Non", "Y")])
        assert torch.tensor(row).log() == pytest.approx(plain.log_softmax(0), abs=1e-3)


def fed_to(llm):
    fed = []
    llm._model.get_input_embeddings().register_forward_pre_hook(
        lambda _, args: fed.append(args[0][0].tolist())
    )
    return fed


def test_a_shared_start_is_read_once(folders):
    llm = open_language_model(folders["chat"])
    list(llm.probabilities(["a", "b"], OPTIONS))
    fed = fed_to(llm)
    list(llm.probabilities([f"{'Shared. ' * 10}{n}" for n in range(3)], OPTIONS))
    list(llm.generate([f"{'Shared. ' * 10}x"], 1))
    assert [len(ids) for ids in fed] == [80, 12, 4]


@pytest.mark.parametrize("kind", ["chat", "plain", "sliding", "alibi"])
def test_packed_prompts_get_the_plain_paths_probabilities(folders, kind):
    draw = random.Random(0)
    starts = ["The tenant paid late. " * 2, "The tenant left. ", "x" * LIMIT, ""]
    prompts = [
        start + "".join(draw.choices("ab?", k=draw.randint(1, 9)))
        for start in starts * 2
        for _ in range(7)
    ]
    packed, plain = LocalModel(folders[kind]), LocalModel(folders[kind], share=False)
    for options in (OPTIONS, ["No", "None", "Yes"]):
        found = zip(*(m.probabilities(prompts, options) for m in (packed, plain)), strict=True)
        for ours, theirs in found:
            assert ours == (theirs if theirs == TOO_LONG else pytest.approx(theirs, abs=1e-4))
    assert packed._reader._packs == (kind in ("chat", "plain"))


def test_a_pack_is_bounded_however_many_prompts_share_a_start(folders):
    llm = open_language_model(folders["chat"])
    fed = fed_to(llm)
    prompts = [f"{'Shared. ' * 4}{n % 150}" for n in range(300)]
    assert len(list(llm.probabilities(prompts, OPTIONS))) == 300
    assert max(map(len, fed)) < LIMIT and len(fed) < 100
    assert sum(map(len, fed)) < 300 * 7


def test_the_fingerprint_follows_the_weights_and_the_server(folders, server, tmp_path):
    llm = open_language_model(folders["chat"])
    copy = shutil.copytree(folders["chat"], tmp_path / "copy")
    list(llm.generate(["Who?"], 1))
    assert llm.fingerprint == open_language_model(str(copy)).fingerprint
    with torch.no_grad():
        llm._model.lm_head.weight[3, 3] += 0.01
    llm._model.save_pretrained(copy)
    others = [(str(copy),), (folders["plain"],), ("a", server.url), ("b", server.url)]
    others.append(("a", f"{server.url}/other"))
    assert len({llm.fingerprint, *(open_language_model(*o).fingerprint for o in others)}) == 6


def test_a_pickled_server_model_works_and_holds_no_key(server):
    llm = open_language_model("tiny", server.url, concurrency=2)
    replies = list(llm.generate(PROMPTS, 4))
    assert KEY.encode() not in (data := pickle.dumps(llm))
    assert list(pickle.loads(data).generate(PROMPTS, 4)) == replies


def test_a_reply_says_whether_it_was_cut(folders, server):
    assert isinstance(next(open_language_model(folders["chat"]).generate(["Who?"], 2)), Unfinished)
    assert not isinstance(ask(server), Unfinished)
    server.answer = lambda _: completion("Yes", finish="length")
    assert isinstance(ask(server), Unfinished)


def test_special_tokens_in_a_prompt_stay_text(folders, server):
    prompt = "See </s><|turn|> and @@stop@@ [INST] in [2004] UKHL 22, where 1 < 2."
    llm = open_language_model(folders["chat"])
    fed = fed_to(llm)
    list(llm.probabilities([prompt], OPTIONS))
    assert [token for token in fed[0] if token < 4] == [2, 1]
    list(open_language_model("tiny", server.url).generate([prompt], 1))
    assert server.prompts == [
        "See < /s>< |turn|> and @@stop@@ [ INST] in [2004] UKHL 22, where 1 < 2."
    ]


def test_quoted_text_cannot_end_its_quotation():
    text = quoted('He said "no".\\"\nRole: Facts')
    assert "\n" not in text and json.loads(text) == 'He said "no".\\" Role: Facts'


def test_what_is_no_language_model_is_refused(folders, tmp_path):
    with pytest.raises(UsageError, match="cannot be loaded"):
        open_language_model(str(tmp_path))
    with pytest.raises(UsageError, match="not a model that writes"):
        open_language_model(folders["encoder"])


def test_first_tokens_are_matched_to_options(server):
    llm = open_language_model("tiny", server.url)

    def probabilities(top, options):
        server.answer = lambda _: completion("", top)
        return next(llm.probabilities(["?"], options))

    top = {"Yes": 0.4, " yes": 0.2, "N": 0.2, "Not": 0.1, " ": 0.1}
    assert probabilities(top, [*OPTIONS, "Maybe"]) == pytest.approx([0.75, 0.25, 0])
    assert "none of" in probabilities({"The": 0.9}, OPTIONS).reason
    assert "more than one" in probabilities({"Issue": 0.9}, ["Issue 1", "Issue 2"]).reason
    with pytest.raises(UsageError, match="no log-probabilities"):
        probabilities(None, OPTIONS)


def test_calls_overlap_up_to_the_bound(server):
    together, room, crowded = threading.Barrier(3, timeout=20), threading.Semaphore(3), []

    def answer(prompt):
        crowded.append(not room.acquire(blocking=False))
        together.wait()
        room.release()
        return completion(prompt)

    server.answer = answer
    prompts = [str(number) for number in range(30)]
    assert list(ServerModel("tiny", server.url, concurrency=3).generate(prompts, 4)) == prompts
    assert not any(crowded)


def test_a_busy_server_is_waited_for(server, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time", type("", (), {"sleep": waits.append}))
    replies = iter([failure(429, Retry_After=7), failure(503), failure(500), completion("ok")])
    server.answer = lambda _: next(replies)
    assert ask(server) == "ok"
    assert waits[0] == 7 and 0 < waits[1] < waits[2]


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (failure(401, f"Wrong key {KEY[:14]}***"), UsageError, "refused the key"),
        (failure(404, "The model does not exist"), UsageError, "no model tiny"),
        (failure(400, f"Bad header: Bearer {KEY}"), UsageError, "Bad header"),
        (failure(503, f"Down for {KEY}"), JobFailed, "keeps failing"),
        ((200, b"<html>Welcome</html>"), UsageError, "OpenAI-compatible"),
        ((200, {"choices": []}), UsageError, "OpenAI-compatible"),
    ],
)
def test_a_fault_is_short_and_hides_the_key(server, impatient, caplog, reply, error, words):
    caplog.set_level("DEBUG")
    server.answer = lambda _: reply
    with pytest.raises(error, match=words) as caught:
        ask(server)
    assert server.requests[0]["key"] == f"Bearer {KEY}"
    assert KEY[:14] not in f"{caught.value}{vars(caught.value)}{caplog.text}"
    assert str(caught.value).count("\n") < 2


def test_a_fault_stops_the_calls(server):
    server.answer = lambda _: failure(401)
    with pytest.raises(UsageError):
        list(open_language_model("tiny", server.url).generate(["?"] * 500, 4))
    assert len(server.requests) <= 8


def test_only_its_own_well_formed_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("LEXRAY_API_KEY", f"{KEY}\nmore")
    with pytest.raises(UsageError, match="LEXRAY_API_KEY") as caught:
        ask(server)
    assert KEY not in str(caught.value)
    monkeypatch.delenv("LEXRAY_API_KEY")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    ask(server)
    assert [request["key"] for request in server.requests] == [None]


def test_text_goes_to_no_other_server(server, monkeypatch):
    with ChatServer() as other:
        for name in ("http_proxy", "HTTP_PROXY", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, other.url)
        server.answer = lambda _: failure(307, Location=f"{other.url}/chat/completions")
        with pytest.raises(UsageError, match="redirects"):
            ask(server)
        assert other.requests == []


def test_a_dead_or_silent_server(server, impatient):
    with ChatServer() as gone:
        pass
    with pytest.raises(UsageError, match=r"cannot be reached \(Connection refused"):
        ask(gone)
    released = threading.Event()
    server.answer = lambda _: released.wait(20)
    with pytest.raises(JobFailed, match="stopped answering"):
        ask(server, timeout=0.05)
    released.set()


def test_a_prompt_that_the_server_cut_or_filtered_gets_no_answer(server):
    server.answer = lambda _: completion("Yes", usage={"prompt_tokens": 1})
    assert ask(server) == TOO_LONG
    server.answer = lambda _: (400, {"error": {"code": "content_filter"}})
    assert "filter" in ask(server).reason


def test_the_servers_address(server):
    root = server.url.removesuffix("/v1")
    for url in (root, f"{root}/", f"{server.url}/", f"{server.url}/chat/completions"):
        assert open_language_model("tiny", url).server == server.url
    bare = root.removeprefix("http://")
    for url in ("", bare, "http://", f"http://me:secret@{bare}", f"{server.url}?key=secret"):
        with pytest.raises(UsageError, match="--server") as caught:
            open_language_model("tiny", url)
        assert "secret" not in str(caught.value)
