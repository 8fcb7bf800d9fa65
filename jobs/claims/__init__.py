"""The `lexray claims` commands."""
