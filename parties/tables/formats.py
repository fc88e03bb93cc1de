"""Tells a table's format from its path."""

import os
from pathlib import Path

DATAFRAME = Path("DataFrame")
"""What a table that came from no file is called."""


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq") or os.path.isdir(path)  # noqa: PTH112


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def is_text(path: Path) -> bool:
    return not (path == DATAFRAME or is_parquet(path) or is_workbook(path))
