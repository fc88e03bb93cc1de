"""Attacks on recorded views. Each is an auditor's program. Nothing here is public."""
