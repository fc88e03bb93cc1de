"""All that a release offered and today's partysim does not. CHANGELOG.md has each upgrade step."""

OPTIONS = {"queueing", "replace"}
"""As flags, with or without `no-`; as keywords; and as keys of a new record."""
MANIFEST_KEYS = {"is_from_format_1"}
"""Of `sweep.json`. It served only to extend a sweep of 0.1.0."""


async def _gather(who, topic, timeout_s=None, until_s=None, first=None, *, type=None):
    """Its first parameter could also be called `role`."""


def _read_table(path, *, schema=None, categorical=(), ignore=(), header=None, encoding=None):
    """`header` was True, which took a first row for names even if it could be data."""


SIGNATURES = {"Party.gather": _gather, "parties.tables.read_table": _read_table}
"""What these must still take, in place of all that they took."""

FLAGS = {f"--{prefix}{name}" for name in OPTIONS for prefix in ("", "no-")}

NEW_DEFAULTS = {
    "prefix": None,
    "centre": True,
    "security": "active",
    "buckets": 8,
    "wait_s": None,
    "audit": None,
    "fold_ids": None,
    "header": None,
    "shards": None,
}
"""Where an option's default changed, what it is today."""

PARTIES = {"pam": {f"auditor-{each}" for each in (0, 1, 2, 3, "release", "shares", "cheat")}}
"""By scenario, those that a record no longer lists. In `pam`, one `auditor` does their work."""

STATUSES = {"disclosure": "check-failed"}
"""By scenario, how its runs end today. This synthetic table has the customers' own `spend`."""
