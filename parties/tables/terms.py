"""What messages call the reader's options. A table keeps the terms of whoever read it."""

from typing import NamedTuple


class Terms(NamedTuple):
    """Each option as its user writes it. The defaults are the library's keywords."""

    schema: str = "schema="
    categorical: str = "categorical="
    ignore: str = "ignore="
    no_header: str = "header=False"
    encoding: str = "encoding="
    positive: str = "positive="
    sheet: str = "sheet="
    header: str = "header=True"
