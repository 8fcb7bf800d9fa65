"""The `lexray issues` commands."""
