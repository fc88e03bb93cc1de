"""The W3C's Attribution API, on a log of impressions and conversions.

`script` casts and plays. `traffic` generates a log, and `tables` reads one, with `names`, `times`
and `cells`. `ledger` works out, apart from the browsers, what the budgets allow. `accounts` checks
the run against that and splits the error into its causes, which `verdict` words and `pictures`
draws.
"""

from scenarios.attribution.script import attribution

__all__ = ["attribution"]
