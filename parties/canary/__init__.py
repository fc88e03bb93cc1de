"""Canary probes of language models. Nothing here is public."""
