"""Runs parties. Knows nothing of privacy protocols. Only the names below are public."""

from engine.codec import wire_size
from engine.cohort import Cohort
from engine.definition import scenario
from engine.errors import Abort, BadInput, Timeout
from engine.execution import run
from engine.party import Party
from engine.script import Script
from engine.view import View

__all__ = [
    "Abort",
    "BadInput",
    "Cohort",
    "Party",
    "Script",
    "Timeout",
    "View",
    "run",
    "scenario",
    "wire_size",
]
