"""`report.json`: what a report needs and the record lacks, so that it can be written again."""

from dataclasses import dataclass, field

from engine.records.formats import Format


@dataclass(frozen=True)
class Drawing:
    caption: str
    svg: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Notes:
    format: int = 1
    summary: str = ""
    threat_model: str = ""
    headline: dict[str, str] = field(default_factory=dict)
    is_confidential: bool = False
    public: list[str] = field(default_factory=list)
    harmless: list[str] = field(default_factory=list)
    """Options that are not public, but whose values here tell nothing."""
    exact: list[str] = field(default_factory=list)
    """The public paths that are shown unrounded."""
    public_names: bool = False
    private_costs: bool = False
    private_times: bool = False
    literals: list[str] = field(default_factory=list)
    """Text that stands in the scenario's source, and so did not come from data."""
    pictures: list[Drawing] | None = None
    """None if they were not drawn."""
    private_pictures: int = 0

    @property
    def shows_costs(self) -> bool:
        return not (self.is_confidential and self.private_costs)

    @property
    def shows_times(self) -> bool:
        return self.shows_costs and not (self.is_confidential and self.private_times)


REPORT_NOTES = Format("report.json", Notes, "the notes for a report")
