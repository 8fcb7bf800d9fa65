"""A Hugging Face language model, causal or sequence-to-sequence, run in this process."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from lexray.errors import UsageError
from lexray.hugging_face import load_tokenizer, loading
from lexray.language_models.language_model import TOO_LONG, LanguageModel, NoAnswer, Unfinished
from lexray.language_models.prompt_text import inert
from lexray.language_models.shared_reading import Ids, SharedReader, shared
from lexray.precision import best_device
from lexray.workspace import digest

# What a prompt counts for at the least, since each has a row of the vocabulary's size.
_LEAST_TOKENS = 8


@dataclass(frozen=True)
class _Choice:
    """A prompt, and each option's tokens up to the one that sets it apart."""

    ids: Ids
    replies: list[Ids]

    @property
    def starts(self) -> list[Ids]:
        """The starts of replies after which the next token matters."""
        return list(dict.fromkeys(reply[:i] for reply in self.replies for i in range(len(reply))))

    def likelihoods(self, after: dict[Ids, Tensor]) -> list[float]:
        totals = [
            sum(after[reply[:i]][token].item() for i, token in enumerate(reply))
            for reply in self.replies
        ]
        return torch.tensor(totals, dtype=torch.float64).softmax(0).tolist()


class LocalModel(LanguageModel):
    """A causal model reads only what differs from the prompt before, so put shared text first.

    It keeps that state between calls, so it serves one thread.
    """

    def __init__(self, name: str, share: bool = True) -> None:
        """Without `share`, each prompt is read on its own from its start."""
        self.name, self._share = name, share
        self._tokenizer, self._model = _load(name)
        config = self._model.config
        self._is_causal = not config.is_encoder_decoder
        self._is_chat = self._is_causal and bool(self._tokenizer.chat_template)
        self._limit: int = (
            getattr(config.get_text_config(), "max_position_embeddings", None)
            or self._tokenizer.model_max_length
        )
        added = self._tokenizer.added_tokens_decoder.values()
        self._special = [token.content for token in added if token.special]
        self._reader = SharedReader(self._model, self._limit, share and self._is_causal)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalModel, (self.name, self._share)

    @cached_property
    def fingerprint(self) -> str:
        weights = hashlib.sha256()
        for weight in self._model.parameters():
            weights.update(weight.detach().cpu().flatten().view(torch.uint8).numpy().data)
        config = json.loads(self._model.config.to_json_string(use_diff=False))
        for name in ("_name_or_path", "transformers_version"):
            config.pop(name, None)
        backend = getattr(self._tokenizer, "backend_tokenizer", None)
        rules = json.loads(backend.to_str()) if backend else dict(self._tokenizer.get_vocab())
        # Encoding a text sets these two.
        rules |= {"truncation": None, "padding": None}
        template = self._tokenizer.chat_template
        return digest([weights.hexdigest(), config, rules, template, self._limit])

    @torch.inference_mode()
    def _generate(self, prompt: str, max_tokens: int) -> str | NoAnswer:
        if self._has_too_many_words(prompt):
            return TOO_LONG
        ids = self._ids(self._framed(prompt))
        echoed = len(ids) if self._is_causal else 0
        if max(len(ids), echoed + max_tokens) > self._limit:
            return TOO_LONG
        output = self._model.generate(
            self._reader.batch(ids),
            attention_mask=self._reader.batch((1,) * len(ids)),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            return_dict_in_generate=True,
            **{self._reader.cache_name: self._reader.take(ids[:-1])},
        )
        self._reader.keep(ids, output)
        # A decoder's first token is given to it.
        written = output.sequences[0, echoed or 1 :].tolist()
        reply: str = self._tokenizer.decode(written, skip_special_tokens=True).strip()
        is_cut = len(written) == max_tokens and written[-1] not in self._tokenizer.all_special_ids
        return Unfinished(reply) if is_cut else reply

    def _likelihoods(
        self, prompts: Iterable[str], options: Sequence[str]
    ) -> Iterator[list[float] | NoAnswer]:
        options = [inert(option, self._special) for option in options]
        group: list[_Choice] = []
        common = tokens = 0
        for prompt in prompts:
            choice = self._choice(prompt, options)
            if group and choice:
                common = min(common, shared(group[0].ids, choice.ids))
                tokens += self._size(choice)
            unshared = tokens - common * (len(group) + 1)
            if group and (not choice or unshared > self._reader.room(common)):
                yield from self._answers(group)
                group = []
            if not choice:
                yield TOO_LONG
                continue
            if not group:
                common, tokens = len(choice.ids), self._size(choice)
            group.append(choice)
        if group:
            yield from self._answers(group)

    @staticmethod
    def _size(choice: _Choice) -> int:
        return len(choice.ids) + _LEAST_TOKENS * len(choice.starts)

    def _choice(self, prompt: str, options: Sequence[str]) -> _Choice | None:
        """None if the prompt is too long."""
        if self._has_too_many_words(prompt):
            return None
        text = self._framed(prompt)
        ids = self._ids(text)
        if self._is_causal:
            # An option is tokenised in its place, where it may merge with the prompt's end.
            gap = "" if self._is_chat else " "
            end = self._tokenizer.eos_token_id or 0
            replies = [(*self._ids(text + gap + option), end) for option in options]
            common = shared(ids, *replies)
            ids, replies = ids[:common], [reply[common:] for reply in replies]
        else:
            replies = [self._ids(option) for option in options]
        if len(set(replies)) < len(replies):
            raise UsageError(f"{self.name} cannot tell apart all of {options}. Name another model.")
        # Tokens past the one that settles the choice would only count against a long option.
        replies = [
            reply[: 1 + max((shared(reply, r) for r in replies if r != reply), default=0)]
            for reply in replies
        ]
        length = len(ids) + (max(map(len, replies)) if self._is_causal else 0)
        return _Choice(ids, replies) if length <= self._limit else None

    @torch.inference_mode()
    def _answers(self, group: Sequence[_Choice]) -> list[list[float]]:
        if self._is_causal:
            rows = iter(self._reader.after([c.ids + start for c in group for start in c.starts]))
        else:
            rows = (row for choice in group for row in self._decoded(choice))
        return [c.likelihoods({start: next(rows) for start in c.starts}) for c in group]

    def _decoded(self, choice: _Choice) -> Iterator[Tensor]:
        encoded = self._model.get_encoder()(self._reader.batch(choice.ids))
        first = self._model.generation_config.decoder_start_token_id
        for start in choice.starts:
            begun = self._reader.batch((first, *start))
            output = self._model(encoder_outputs=encoded, decoder_input_ids=begun)
            yield output.logits[0, -1].float().log_softmax(0)

    def _has_too_many_words(self, prompt: str) -> bool:
        """No word is less than a token, and words are far quicker to count."""
        return len(prompt) > self._limit and len(prompt.split(None, self._limit)) > self._limit

    def _framed(self, prompt: str) -> str:
        text = inert(prompt, self._special)
        if self._is_chat:
            text = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": text}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        return text

    def _ids(self, text: str) -> Ids:
        return tuple(self._tokenizer.encode(text, add_special_tokens=not self._is_chat))


def _load(name: str) -> tuple[Any, Any]:
    device = best_device()
    remedy = "Give --llm a Hugging Face language model or its folder, or name a --server."
    with loading(name, remedy) as library:
        config = library.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = load_tokenizer(name)
        is_causal = not config.is_encoder_decoder
        kind = library.AutoModelForCausalLM if is_causal else library.AutoModelForSeq2SeqLM
        model, found = kind.from_pretrained(
            name,
            dtype=torch.float32 if device.type == "cpu" else "auto",
            trust_remote_code=False,
            output_loading_info=True,
        )
    # An encoder such as BERT loads without complaint, and then writes nonsense.
    if found["missing_keys"] or "ForMaskedLM" in str(config.architectures):
        raise UsageError(f"{name} is not a model that writes text. {remedy}")
    return tokenizer, model.to(device).eval()
