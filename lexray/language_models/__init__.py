"""Language models, run here or on a server, behind one interface."""

from lexray.language_models.language_model import TOO_LONG, LanguageModel, NoAnswer, Unfinished
from lexray.language_models.prompt_text import quoted

__all__ = ["TOO_LONG", "LanguageModel", "NoAnswer", "Unfinished", "open_language_model", "quoted"]


def open_language_model(
    name: str, server: str | None = None, concurrency: int = 4
) -> LanguageModel:
    """A model on an OpenAI-compatible `server`, or else a Hugging Face model or folder.

    `concurrency` is the most calls that the server is sent at a time.
    """
    if server is not None:
        from lexray.language_models.server import ServerModel

        return ServerModel(name, server, concurrency)
    from lexray.language_models.local import LocalModel

    return LocalModel(name)
