"""`report.html`: one page about a run or a sweep. Jinja2 and matplotlib load only to make one."""

from engine.report.writing import keep_notes, write_again, write_for_run, write_for_sweep

__all__ = ["keep_notes", "write_again", "write_for_run", "write_for_sweep"]
