"""Least squares on rows that only devices hold."""
