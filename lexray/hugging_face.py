"""Loading from Hugging Face's `transformers`: quietly, and with a short message for a bad name."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError

from lexray.errors import UsageError


def quiet_transformers() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    transformers: Any = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def loading(name: str, remedy: str) -> Iterator[Any]:
    """Yields the library. Within it, a model that cannot be loaded raises `UsageError`."""
    library = quiet_transformers()
    try:
        yield library
    except (
        OSError,
        ValueError,
        AttributeError,
        ImportError,
        RuntimeError,
        SafetensorError,
    ) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UsageError(f"{name} cannot be loaded: {cause}. {remedy}") from None


def load_tokenizer(name: str) -> Any:
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # With no tokenizer files, the library makes one to which every word is unknown.
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise ValueError("it has no tokenizer")
    return tokenizer
