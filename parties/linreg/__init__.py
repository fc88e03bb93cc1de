"""Least squares on rows that only devices hold. Nothing here is public."""
