"""What the canary scenario starts from: a corpus, secrets and a model."""
