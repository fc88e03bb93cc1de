"""Vertical training: private set intersection, then a split network.

`script` takes the `options`, and gets each party's `data` from `images`, or from tables and
`labels`. `training` casts the roles of `parties.vertical`, and `predicting` writes predictions from
a network that was `saved`, and lists the rows `left_out`. Both use `casting`. `baselines` finds
what could be had alone.

`audit` attacks the parties' views, as far as its `scope` goes: the owners' in `label_audit`, and
the scientist's in `feature_audit`. `leaks` words what they found, `verdict` the model's worth, and
`pictures` draws the results.
"""

from scenarios.vertical.script import vertical

__all__ = ["vertical"]
