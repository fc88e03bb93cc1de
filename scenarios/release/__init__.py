"""What the disclosure scenario reads, makes up and reports."""
