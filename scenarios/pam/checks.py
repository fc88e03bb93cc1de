"""Checks a PAM run's release against the truth, which only the scenario knows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from engine import Script
from parties.aggregation import Sent, check_release
from parties.aggregation.casting import ID, merged_log
from parties.crypto.field import Integers
from parties.pam.device import Reported
from parties.pam.publisher import Trained
from parties.pam.task import Task
from scenarios.pam.cheat_audit import find_cheat
from scenarios.pam.traffic import Traffic


def sent_reports(traffic: Traffic, cohorts: Sequence[Reported]) -> list[Sent]:
    """Each cohort's reports, numbered by the row of their impression.

    An impression that the publisher made up has no row, and gets a negative number of its own.
    """
    reports, made_up = [], 0
    for cohort in cohorts:
        sent, slots = cohort.sent, cohort.slots
        rows = traffic.first_rows(sent.devices) + slots
        has_no_row = (slots < 0) | (rows >= traffic.first_rows(sent.devices + 1))
        rows[has_no_row] = -1 - made_up - np.arange(has_no_row.sum())
        made_up += int(has_no_row.sum())
        reports.append(sent._replace(devices=rows))
    return reports


def check_reports(
    script: Script,
    outcome: Mapping[str, Any],
    task: Task,
    traffic: Traffic,
    trained: Trained,
    sent: Sequence[Sent],
    cohorts: Sequence[Reported],
) -> dict[str, Any]:
    """Records the checks, and returns what the result says about the reports."""
    if len(forged := np.frombuffer(trained.forged_ids, ID)):
        sent = [
            each._replace(is_forged=each.is_forged | np.isin(each.ids.view(ID)[:, 0], forged))
            for each in sent
        ]

    def true_sum(rows: Integers) -> list[int]:
        subtotals = [cohort.subtotal for cohort in cohorts if cohort.subtotal]
        return list(traffic.true_sum(task, rows[rows >= 0], subtotals))

    released = trained.accepted, trained.released_sum
    if cheat := find_cheat(outcome, task):
        script.warn(
            f"{cheat} wrote secrets into the release, so the sum and the model are wrong. This "
            "variant trusts its helpers, and promises nothing against that.",
            public=True,
        )
    found = check_release(
        script, outcome, task, sent, released, true_sum, unit="impression", checks_sum=not cheat
    )
    unreported = trained.features_without_report
    return {
        "accepted": found["accepted"],
        **({"unaccounted": found["unaccounted"]} if "unaccounted" in found else {}),
        "rejected": found["rejected"] | trained.rejected,
        **({} if unreported is None else {"features_without_report": unreported}),
        "report_bytes": found["report_bytes"],
        "download_bytes": cohorts[0].download_bytes if cohorts else None,
        "helper_rounds": merged_log(outcome, task).rounds,
        "released_sum": found["released_sum"],
        "true_sum": found["true_sum"],
    }
