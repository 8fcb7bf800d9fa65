"""Verifiers: each gives the probability that the answer to a question about a pair is yes."""
