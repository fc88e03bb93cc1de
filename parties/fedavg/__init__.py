"""Federated averaging, in which only the noisy sum of each round is seen."""
