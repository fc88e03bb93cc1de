"""What `--audit` does: it hands views to auditors, and scores their guesses by the truth."""
