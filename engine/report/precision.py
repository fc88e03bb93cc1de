"""How a page words the engine's own counts, sizes and times: exactly, or roughly on users' data."""

from engine.core.phases import PhaseRow
from engine.records.report_notes import Notes
from engine.util import rough, text


class Precision:
    """Exact, for a run on data that is nobody's."""

    is_exact = True
    """Whether to show moments and one member's worst case, each of which is one person's."""
    shows_times = True

    def count(self, count: int) -> str:
        return f"{count:,}"

    def counted(self, count: int, noun: str, plural: str | None = None) -> str:
        return text.counted(count, noun, plural)

    def size(self, byte_count: int) -> str:
        return text.size(byte_count)

    def duration(self, seconds: float) -> str:
        return text.duration(seconds)

    def moment(self, seconds: float) -> str:
        return text.moment(seconds)

    def is_many(self, members: int) -> bool:
        """Whether to draw them as a crowd."""
        return members != 1

    def size_each(self, byte_count: int, members: int) -> str | None:
        return text.size(byte_count / members) if members > 1 else None

    def cpu_each(self, cpu_s: float, members: int) -> str | None:
        return text.duration(cpu_s / members) if members > 1 else None

    def percent(self, byte_count: int, most: int) -> float:
        """The length of a bar."""
        return round(100 * byte_count / max(most, 1), 1)

    def member_times(self, row: PhaseRow, members: int) -> list[str]:
        """How long one member took in a phase. For a lone party, only its rounds can differ."""
        if "worst_s" not in row or (members == 1 and "folded" not in row):
            return []
        return [
            f"median {self.duration(row['median_s'])}",
            f"95th percentile {self.duration(row['p95_s'])}",
            f"worst {self.duration(row['worst_s'])}",
        ]


class RoughPrecision(Precision):
    """What follows from several figures is worked out from them as rounded."""

    is_exact = False

    def __init__(self, shows_times: bool = True) -> None:
        self.shows_times = shows_times

    def count(self, count: int) -> str:
        return rough.roughly(count)

    def counted(self, count: int, noun: str, plural: str | None = None) -> str:
        return f"{rough.roughly(count)} {plural or noun + 's'}"

    def size(self, byte_count: int) -> str:
        return str(rough.rough_size(byte_count))

    def duration(self, seconds: float) -> str:
        return str(rough.rough_duration(seconds))

    moment = duration

    def is_many(self, members: int) -> bool:
        return members >= rough.FEW

    def size_each(self, byte_count: int, members: int) -> str | None:
        if members < rough.FEW or byte_count < rough.LEAST_BYTES:
            return None
        each = rough.rough_size(byte_count) / rough.rough_count(members)
        return str(rough.rough_size(each, least=1))

    def cpu_each(self, cpu_s: float, members: int) -> str | None:
        return text.duration(cpu_s / rough.rough_count(members)) if members >= rough.FEW else None

    def percent(self, byte_count: int, most: int) -> float:
        return round(100 * rough.rough_size(byte_count) / rough.rough_size(most), 1)

    def member_times(self, row: PhaseRow, members: int) -> list[str]:
        """The worst is one person's, and so is a percentile of a few, or one that equals it."""
        if "worst_s" not in row or not self.shows_times:
            return []
        finished = members - row.get("unfinished", 0) / row.get("folded", 1)
        percentiles = ("median", row["median_s"], 1 / 2), ("95th percentile", row["p95_s"], 1 / 20)
        return [
            f"{name} {self.duration(seconds)}"
            for name, seconds, share_above in percentiles
            if finished * share_above >= rough.FEW and seconds < row["worst_s"]
        ]


EXACT = Precision()


def precision_for(notes: Notes) -> Precision:
    return RoughPrecision(notes.shows_times) if notes.is_confidential else EXACT
