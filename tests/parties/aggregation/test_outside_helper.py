"""The sum is checked though a helper is an outside program, which keeps no log of its noise."""

import math
import shlex
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PROGRAM = Path(__file__).with_name("outside_helper.py")
CHECK = "the release is the true sum, to within any noise"


def outside(who, *arguments):
    return f"{who}:{shlex.join([sys.executable, str(PROGRAM), *map(str, arguments)])}"


def run_pam(run, external, **options):
    return run("pam", devices=300, features=4, seed=1, external=external, **options)


@pytest.mark.parametrize(
    ("who", "epsilon", "error", "passes"),
    [
        ("helper-0", 1, 0, True),
        ("helper-1", 1, 10**6, False),
        ("helper-1", math.inf, 0, True),
        ("helper-0", math.inf, -1, False),
    ],
)
def test_an_error_beyond_the_noise_fails_the_check(run, who, epsilon, error, passes):
    record = run_pam(run, outside(who, error), epsilon=epsilon)
    assert record["checks"][CHECK] is passes
    assert record["status"] == ("ok" if passes else "check-failed")
    assert any(each.startswith("Sum 0 of batch 0 is off") for each in record["warnings"]) != passes


@pytest.mark.parametrize("flaw", ["none", "credulous"])
def test_its_partner_does_not_hide_that_it_passes_bad_proofs(run, flaw):
    record = run_pam(run, outside("helper-1", 0, flaw), faults="cheat:device:0.1:bad-proof")
    assert record["result"]["rejected"]["bad-proof"] > 0
    assert record["checks"]["no outside helper calls a bad proof valid"] is (flaw == "none")


def test_if_both_helpers_are_outside_one_must_say_what_it_accepted(run):
    record = run_pam(run, outside("helper", 0, "logs"), epsilon=math.inf)
    assert record["status"] == "ok"
    assert record["result"]["released_sum"] == record["result"]["true_sum"]

    record = run_pam(run, outside("helper", 0, "logs"))
    assert record["result"]["privacy"] == "the stated ε cannot be confirmed"

    record = run_pam(run, outside("helper", 0))
    assert record["status"] == "aborted"
    assert 'helper-0 must return a list with {"accepted_ids": BYTES}' in record["reason"]
