"""Vertical training: owners of columns find their shared rows, and train one network.

Nothing here is public.
"""
