"""The bootstrapping loop: an expert corrects the sentences that teach the most."""
