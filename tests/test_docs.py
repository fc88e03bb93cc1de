import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", ["docs/audits.md", "docs/cryptography.md", "docs/scenarios.md"])
def test_the_code_in_the_docs_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = python_blocks(page)
    assert blocks
    for block in blocks:
        exec(block, {})


def test_the_scenario_in_the_readme_runs(run, tmp_path):
    (tmp_path / "total.py").write_text(python_blocks("README.md")[0])
    assert run(tmp_path / "total.py")["result"]["heard"] == 1000
