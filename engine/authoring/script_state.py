"""What a scenario leaves behind through its `Script`, for the engine to judge and report."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engine.authoring.declarations import Declarations
from engine.core.ending import Ending
from engine.util.cautions import Caution, print_warning

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Picture(NamedTuple):
    caption: str
    draw: Callable[["Figure"], object]
    is_private: bool


@dataclass
class ScriptState:
    declarations: Declarations
    make_out_dir: Callable[[], Path]
    out_dir: Path | None = None
    """Set once the scenario has asked for it."""
    checks: dict[str, bool] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)
    warnings: list[Caution] = field(default_factory=list)
    conclusion: dict[str, str] = field(default_factory=dict)
    is_confidential: bool = False
    withheld: set[str] = field(default_factory=set)
    ending: Ending | None = None
    """None until the play is over."""
    resources: ExitStack = field(default_factory=ExitStack)
    """What stays open until the scenario returns."""
    _printed: set[Caution] = field(default_factory=set)

    def warn(self, caution: Caution) -> None:
        self.warnings.append(caution)
        if caution not in self._printed:
            self._printed.add(caution)
            print_warning(caution.text)
