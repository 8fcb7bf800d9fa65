"""A Hugging Face language model, causal or sequence-to-sequence, run in this process."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from lexray.errors import UsageError
from lexray.hugging_face import load_tokenizer, loading
from lexray.language_models.language_model import TOO_LONG, LanguageModel, NoAnswer
from lexray.language_models.prompt_text import inert
from lexray.precision import best_device

Ids = tuple[int, ...]


class LocalModel(LanguageModel):
    """A causal model reads only what differs from the prompt before, so put shared text first.

    It keeps that state between calls, so it serves one thread.
    """

    def __init__(self, name: str) -> None:
        self.name = name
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
        # Transformers renamed it in the course of version 5.
        is_renamed = "cache" in inspect.signature(self._model.forward).parameters
        self._cache_name = "cache" if is_renamed else "past_key_values"
        self._read: Ids = ()
        self._cache: Any = None

    @torch.inference_mode()
    def _generate(self, prompt: str, max_tokens: int) -> str | NoAnswer:
        ids = self._ids(self._framed(prompt))
        echoed = len(ids) if self._is_causal else 0
        if max(len(ids), echoed + max_tokens) > self._limit:
            return TOO_LONG
        output = self._model.generate(
            self._batch(ids),
            attention_mask=self._batch((1,) * len(ids)),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            return_dict_in_generate=True,
            **{self._cache_name: self._take_cache(ids)},
        )
        self._keep_cache(ids, output)
        reply: str = self._tokenizer.decode(output.sequences[0, echoed:], skip_special_tokens=True)
        return reply.strip()

    @torch.inference_mode()
    def _likelihoods(self, prompt: str, options: Sequence[str]) -> list[float] | NoAnswer:
        text = self._framed(prompt)
        ids = self._ids(text)
        options = [inert(option, self._special) for option in options]
        if self._is_causal:
            # An option is tokenised in its place, where it may merge with the prompt's end.
            gap = "" if self._is_chat else " "
            end = self._tokenizer.eos_token_id or 0
            replies = [(*self._ids(text + gap + option), end) for option in options]
            shared = _shared(ids, *replies)
            ids, replies = ids[:shared], [reply[shared:] for reply in replies]
        else:
            replies = [self._ids(option) for option in options]
        if len(set(replies)) < len(replies):
            raise UsageError(f"{self.name} cannot tell apart all of {options}. Name another model.")
        # Tokens past the one that settles the choice would only count against a long option.
        replies = [
            reply[: 1 + max((_shared(reply, r) for r in replies if r != reply), default=0)]
            for reply in replies
        ]
        if len(ids) + (max(map(len, replies)) if self._is_causal else 0) > self._limit:
            return TOO_LONG
        after = cache(self._reader(ids))
        totals = [sum(after(r[:i])[token].item() for i, token in enumerate(r)) for r in replies]
        return torch.tensor(totals, dtype=torch.float64).softmax(0).tolist()

    def _reader(self, ids: Ids) -> Callable[[Ids], Tensor]:
        """From the start of a reply to the next token's log-probabilities, as [vocabulary]."""
        encoded = None if self._is_causal else self._model.get_encoder()(self._batch(ids))

        def after(reply: Ids) -> Tensor:
            if self._is_causal:
                past = self._take_cache(ids + reply)
                unread = (ids + reply)[past.get_seq_length() if past is not None else 0 :]
                output = self._model(
                    self._batch(unread),
                    use_cache=True,
                    logits_to_keep=1,
                    **{self._cache_name: past},
                )
                self._keep_cache(ids + reply, output)
            else:
                begun = self._batch((self._model.generation_config.decoder_start_token_id, *reply))
                output = self._model(encoder_outputs=encoded, decoder_input_ids=begun)
            logits: Tensor = output.logits[0, -1]
            return logits.float().log_softmax(0)

        return after

    def _take_cache(self, ids: Ids) -> Any:
        """The states of the tokens that `ids` shares with the last prompt, short of its last."""
        past, self._cache = self._cache, None
        if past is None or not (shared := _shared(ids[:-1], self._read)):
            return None
        if surplus := past.get_seq_length() - shared:
            past.crop(-surplus)
        return past

    def _keep_cache(self, ids: Ids, output: Any) -> None:
        from transformers import DynamicLayer

        past = output.get(self._cache_name) if self._is_causal else None
        # A sliding window or a recurrent layer cannot be wound back.
        if {type(layer) for layer in getattr(past, "layers", ())} == {DynamicLayer}:
            self._read, self._cache = ids, past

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

    def _batch(self, ids: Ids) -> Tensor:
        return torch.tensor([ids], device=self._model.device)


def _shared(*sequences: Ids) -> int:
    """The length of their common start."""
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))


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
