"""The W3C's Attribution API: a browser attributes conversions, within budgets of its own.

`Browser` is the specification's algorithms, with `options`, `sites`, `index` and `credit`. It is
the only public name, and imports no engine. The roles put it to work on `parties.aggregation`: a
`device` lives through its `events`, each conversion `site` collects reports, and a `helper`
releases them.
"""

from parties.attribution.browser import Browser

__all__ = ["Browser"]
