"""Set intersection, as the IDs and the owners grow."""

from collections.abc import Iterator

from benchmarks.command import measure
from benchmarks.table import Row, judged

_SIZES = 10**5, 10**6


def rows() -> Iterator[Row]:
    small, large = (measure("psi", owners=2, ids=ids) for ids in _SIZES)
    growth = large.units / small.units
    yield Row(
        "Two owners of 100,000 IDs, all CPU",
        "Tenfold: ≤ 250,000 units, 12 ×",
        f"{small.units:,.0f}",
        judged(f"{large.units:,.0f}, {growth:.1f} ×", large.units <= 250_000 and growth <= 12),
        "`spu`, stated: about 10 s for a million",
    )
    for backend in ("ray", "local"):
        few, many = (measure("psi", owners=2, ids=n, backend=backend, weigh=True) for n in _SIZES)
        tenfold = judged(f"{many.peak_gb:.2f}", many.peak_gb <= 2)
        yield Row(f"Its memory, `{backend}`", "Tenfold: ≤ 2 GB", f"{few.peak_gb:.2f}", tenfold)
    crowded = measure("psi", owners=20, ids=_SIZES[0])
    for what, form, before, after in (
        ("time", "{:.1f} s", small.wall_s, crowded.wall_s),
        ("all CPU", "{:,.0f}", small.units, crowded.units),
    ):
        tenfold = judged(f"{form.format(after)}, {after / before:.1f} ×", after <= 12 * before)
        yield Row(
            f"As the two owners grow, {what}", "Tenfold: ≤ 12 ×", form.format(before), tenfold
        )
