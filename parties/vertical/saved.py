"""What a party keeps of the network, and its folder: `segment.json` and `weights.npz`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from engine import BadInput
from parties.vertical.encoding import Encoding
from parties.vertical.network import Weights

FORMAT = 1


@dataclass(frozen=True)
class Description:
    format: int
    training: str
    """The same for all segments that were trained together."""
    built_with: Literal["numpy", "torch"] = "numpy"
    encodings: list[Encoding] = field(default_factory=list)
    """An owner's."""
    classes: list[str] = field(default_factory=list)
    """The scientist's, as is the width of each owner's activations."""
    widths: list[int] = field(default_factory=list)
    test_fraction: float = 0.2
    probe: list[float] = field(default_factory=list)
    """What an owner's segment makes of a fixed row, by which other code for it is noticed."""


@dataclass(frozen=True, eq=False)
class Saved:
    description: Description
    weights: Weights

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "weights.npz", allow_pickle=False, **self.weights)
        text = msgspec.json.format(msgspec.json.encode(self.description))
        (folder / "segment.json").write_bytes(text + b"\n")

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        try:
            fields = msgspec.json.decode((folder / "segment.json").read_bytes())
            if fields["format"] > FORMAT:
                raise BadInput(
                    f"{folder} has format {fields['format']}. It needs a newer partysim."
                )
            with np.load(folder / "weights.npz", allow_pickle=False) as weights:
                return cls(msgspec.convert(fields, Description), dict(weights))
        except OSError as error:
            raise BadInput(
                f"{error.filename or folder}: {error.strerror or error}. "
                "--load takes the folder of a training run."
            ) from None
        except BadInput:
            raise
        except Exception as error:  # Damage to an archive shows as any of a dozen kinds.
            raise BadInput(f"{folder} does not hold a saved segment: {error}") from None
