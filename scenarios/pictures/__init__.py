"""What each scenario draws for its report."""
