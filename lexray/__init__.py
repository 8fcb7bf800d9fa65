"""What Lexray's methods share: storage, documents, sentences and word vectors."""

__version__ = "0.1.0"
