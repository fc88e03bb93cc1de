"""What a scenario tells its report: which results matter most, and what is safe to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engine.util.text import flag


@dataclass(frozen=True)
class ReportSettings:
    headline: Mapping[str, str] = field(default_factory=dict)
    """Paths into the result, each with its label."""
    public: Sequence[str] = ()
    """Paths into the result, and options as `--name`, that a run on users' data may show."""
    private: Sequence[str] = ()
    """Options, as `--name`, that bring in users' data as a file does."""
    public_names: bool = False
    """Whether no name of a party, topic, check or result is made from data."""

    exact: Sequence[str] = ()
    """Paths into the result that come from no person's data, and so are shown unrounded."""

    private_costs: bool = False
    """Whether its traffic and its times would give a secret away, however rounded."""

    private_times: bool = False
    """Whether its parties act at moments that come from people's data."""

    def is_given_secrets(self, options: Mapping[str, object]) -> bool:
        given = (
            name for name, value in options.items() if value is not None and value is not False
        )
        return any(flag(name) in self.private for name in given)
