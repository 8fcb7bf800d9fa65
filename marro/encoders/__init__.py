"""From sentences to a vector each. Every encoder feeds the same document layers."""
