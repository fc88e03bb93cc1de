"""Private ad measurement: logistic regression on labels that only devices know.

`data` reads the impressions or draws a recipe for them, `traffic` gives both one interface, and
`script` gives their features to the publisher and their labels to the devices. After the run,
`checks` compares the release with the true sum,
`scoring` tests the model on held-out devices, and `audit` attacks what the parties saw: the
release in `release_audit`, their messages in `view_audit`, and a cheat's gains in `cheat_audit`.
"""

from scenarios.pam.script import pam

__all__ = ["pam"]
