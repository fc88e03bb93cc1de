"""A released run reports, and its command still works. It replays only in its own release."""

import shlex
import shutil

import pytest

from tests.released import breaks
from tests.released.cases import RELEASES
from tests.released.cases.kinds import SEED
from tests.released.folders import (
    contents,
    each_release,
    each_run,
    json_in,
    page_in,
    record_in,
    rows_in,
    run_again,
    words_in,
)


@each_run()
def test_a_run_reports(kept, name, run, partysim, tmp_path):
    folder = shutil.copytree(kept / "records" / name, tmp_path / "run")
    before, record = contents(folder), record_in(folder)

    code, _, errors = partysim("report", folder)

    assert code == 0, errors
    assert before.items() <= contents(folder).items()
    words = words_in(page_in(folder))
    for text in (record["scenario"], *record["parties"], *record["faults"], *run.shows):
        assert text in words
    for text in run.hides:
        assert text not in page_in(folder)
    notes = json_in(folder / "report.json")
    assert (str(SEED) in words) != notes["is_confidential"]
    if record["digest"]:
        assert (record["digest"][:12] in words) != notes["is_confidential"]
    if not notes["is_confidential"]:
        for text in (*record["checks"], *record.get("warnings", [])):
            assert " ".join(text.split()) in words
    if run.has_pictures:
        assert notes["pictures"]
        assert all(each["caption"] in words for each in notes["pictures"])


def is_plain_command(run):
    """The commands that load a model, or need a large package, are in test_models.py."""
    return not run.needs and not {"--load", *breaks.FLAGS} & {*run.words}


def is_slow(version, name, run):
    """Quick are the newest release's programs of users, and one run of each bundled scenario."""
    is_chosen = ".py" in run.command or name == run.words[1]
    return not (is_chosen and version == [*RELEASES][-1])


@each_run(is_plain_command, is_slow)
def test_a_command_ends_as_it_did_with_the_same_defaults_and_keys(
    kept, name, run, partysim, monkeypatch, tmp_path
):
    monkeypatch.chdir(kept)
    folder = kept / "records" / name
    old, new = record_in(folder), run_again(partysim, run, tmp_path / "new")

    assert old.keys() - new.keys() <= breaks.OPTIONS
    for option in old["options"].keys() - breaks.OPTIONS:
        assert option in new["options"]
        if "--" + option.replace("_", "-") not in run.words:
            default = breaks.NEW_DEFAULTS.get(option, old["options"][option])
            assert new["options"][option] == default, option
    assert key_paths(old["result"]) - key_paths(new["result"]) == set()
    gone = breaks.PARTIES.get(old["scenario"], set())
    assert new["parties"].keys() >= old["parties"].keys() - gone
    for table in folder.glob("*.csv"):
        assert header(tmp_path / "new" / table.name) >= header(table)


def key_paths(value, path="result"):
    """A list counts as one item, since its length may depend on the draws."""
    paths = set()
    if isinstance(value, dict):
        for key, item in value.items():
            paths |= {f"{path}.{key}", *key_paths(item, f"{path}.{key}")}
    elif isinstance(value, list):
        for item in value:
            paths |= key_paths(item, path)
    return paths


def header(table):
    return {column for row in rows_in(table) for column in row}


@each_release
@pytest.mark.parametrize("verb", ["replay", "trace"])
@pytest.mark.parametrize("name", ["pam", "aborted"], ids=["bundled", "users-own"])
def test_playing_again_names_the_release_to_install(kept, version, verb, name, partysim):
    folder = kept / "records" / name
    before = contents(folder)

    code, out, errors = partysim(verb, folder)

    assert (code, out) == (2, "")
    message = errors.replace(str(kept), "")  # The folder is named for the version too.
    assert version in message
    assert "pip install" in message
    assert contents(folder) == before


@each_release
def test_the_commands_of_a_stress_test_show_its_findings(kept, partysim, monkeypatch, tmp_path):
    findings = json_in(kept / "stress" / "stress.json")["findings"]
    monkeypatch.chdir(kept)
    assert findings
    for number, finding in enumerate(findings):
        folder = tmp_path / str(number)
        partysim(*shlex.split(finding["command"])[1:], "--out", folder)
        assert record_in(folder)["status"] == finding["status"], finding["command"]
