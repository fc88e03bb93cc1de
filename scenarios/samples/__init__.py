"""What the learners' scenarios know and the parties do not: the data, the truth, the scores."""
