"""Commands' options, and what they stand for. What builds the parser imports nothing heavy."""
