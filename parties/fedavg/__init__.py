"""Federated averaging, which shows only each round's noisy sum. Nothing here is public."""
