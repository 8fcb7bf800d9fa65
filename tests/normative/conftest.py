from tests.normative.fictional import config, encoder, seeds_file, settings  # noqa: F401
