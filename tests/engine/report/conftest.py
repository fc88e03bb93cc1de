import itertools

import pytest

from tests.engine.report.pages import page_in


@pytest.fixture(autouse=True)
def with_reports(reports):
    """Every run here writes one."""


@pytest.fixture
def report(run, tmp_path):
    """Runs a scenario, and returns its page."""
    numbers = itertools.count()

    def report(scenario, **options):
        out = tmp_path / f"report-{next(numbers)}"
        run(scenario, out=out, **options)
        return page_in(out)

    return report
