"""Keeping a document's words from acting as part of a prompt."""

import json
import re
from collections.abc import Iterable

# The shapes of <|im_end|>, </s> and [INST]. Some tokenizers fold the wide brackets into plain ones.
_MARKER = re.compile(r"[<＜﹤](?=[^\s<>]{1,60}[>＞﹥])|[\[［](?=/?[A-Z_]{3,}[\]］])")


def quoted(text: str) -> str:
    """On one line and in quotation marks that nothing in the text can close."""
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


def inert(prompt: str, special_tokens: Iterable[str] = ()) -> str:
    """With a space put into whatever a tokenizer could take for a control token.

    A server's tokens are unknown and it cannot be told to ignore them, hence the usual shapes.
    """
    prompt = _MARKER.sub(r"\g<0> ", prompt.encode(errors="replace").decode())
    for token in special_tokens:
        prompt = prompt.replace(token, f"{token[:1]} {token[1:]}")
    return prompt
