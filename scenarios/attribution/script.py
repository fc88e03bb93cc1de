"""Attribution with budgets on the device, as the W3C is standardising it."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from engine import BadInput, Script, scenario
from parties.aggregation import make_keys
from parties.aggregation.adversaries import honest_cohorts
from parties.aggregation.casting import cohort_size
from parties.aggregation.helper import HELPER_CHEATS
from parties.aggregation.warm_up import load_kernels
from parties.arrays import Floats
from parties.attribution.device import DEVICE_CHEATS
from parties.attribution.device import devices as browsers
from parties.attribution.events import CONVERSION, Events
from parties.attribution.helper import helper
from parties.attribution.options import DAY_S, MAX_EPSILON
from parties.attribution.site import site
from parties.attribution.sites import load_suffixes
from parties.attribution.task import Setup, Task
from parties.crypto import hpke, hpke_batch
from parties.crypto.noise import MIN_EPSILON
from parties.warm_up import load_libraries
from scenarios.attribution.accounts import Accounts, settle
from scenarios.attribution.audit import audit_reports
from scenarios.attribution.names import LogOptions
from scenarios.attribution.pictures import add_pictures
from scenarios.attribution.tables import read_log
from scenarios.attribution.traffic import expected_counts, generate_log
from scenarios.attribution.verdict import conclude
from scenarios.common.helper_noise import warn_of_false_epsilon
from scenarios.common.options import Cohort, MinBatch, refuse_given, require_range
from scenarios.common.sum_audit import can_audit, watch
from scenarios.common.tables import TableOptions

MAX_EVENTS, MAX_EVENTS_OF_A_DEVICE = 10**8, 20_000
MAX_SITES, MAX_BUCKETS, MAX_DAYS, MAX_TOUCHES = 1000, 4096, 3650, 100

Budget = Annotated[float, Meta(ge=MIN_EPSILON, le=10**9)]


@scenario(
    headline={
        "epsilon_per_site": "ε for a browser's week, towards one site",
        "reports": "Reports",
        "reports_zeroed_by_budget": "Zeroed by a budget",
        "largest_error": "Largest cause of error",
    },
    public="""
        epsilon_per_site epsilon_all_sites reports reports_zeroed_by_budget reports_unmatched
        values_clamped accepted rejected widespread_error noise_scale report_bytes asked_again
        answered_again --devices --impressions --buckets --max-value --epsilon --budget
        --global-budget --quota --lookback-days --credit --min-batch --cohort --ignore audit
        rows_left_out --column --time-format
    """,
    exact="epsilon_per_site epsilon_all_sites noise_scale report_bytes",
    public_names=True,
    private_times=True,  # A report is sent at its conversion's own time.
)
def attribution(
    script: Script,
    data: Path | None = None,
    devices: Annotated[int, Meta(ge=1, le=10**7)] | None = None,
    impressions: Annotated[int, Meta(ge=0, le=1000)] | None = None,
    buckets: Annotated[int, Meta(ge=1, le=MAX_BUCKETS)] = 8,
    max_value: Annotated[int, Meta(ge=1, le=2**32 - 1)] = 15,
    epsilon: Annotated[float, Meta(ge=MIN_EPSILON, le=MAX_EPSILON)] = 1.0,
    budget: Budget = 1.0,
    global_budget: Budget | None = None,
    quota: Budget | None = None,
    lookback_days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 30,
    credit: str = "1",
    min_batch: MinBatch = 100,
    cohort: Cohort | None = None,
    audit: bool | None = None,
    *,
    spelling: LogOptions,
    tables: TableOptions,
) -> dict[str, Any]:
    """Attribute conversions to ads in the browser, within privacy budgets of its own.

    Browsers keep the impressions that they saw. At each conversion, one sends its site a report of
    which ads get the credit, or of zeros if none matched or a budget is spent. Two helpers add up
    each site's reports, and each adds noise. The unit of privacy is one browser's impressions in
    one weekly epoch, towards one conversion site. Replacing them by any others costs an ε of twice
    the budget. That holds though the site, one helper and other devices cheat together. It assumes
    that what sites learn does not change what other sites do, and that the budgets which sites
    share leak nothing between them. In practice neither is quite true.

    Args:
        data: A log with the columns device, time, site, event, bucket and value, and perhaps
            advertiser. Default: generated traffic.
        devices: How many devices to generate. Default: 2000.
        impressions: Generate just so many for each device, and then one conversion.
        buckets: Of each histogram. An impression in a later bucket is refused.
        max_value: Larger values are clamped to this. The noise grows with it.
        epsilon: What a report of the largest value spends. The noise shrinks with it.
        budget: The ε that each conversion site may spend, on each browser and week.
        global_budget: The same for all conversion sites together. Default: 8 times the budget.
        quota: The part of that for any one impression site. Default: 4 times the budget.
        lookback_days: How old an impression may be.
        credit: The weights of the last impression and of those before it, as A,B,….
        min_batch: A site with fewer accepted reports gets no release.
        cohort: Devices simulated together. It changes no result.
        audit: Attack a helper's view and the release. Default: unless reports are very large.
    """
    weights = _read_credit(credit)
    if data is None:
        spelling.refuse("needs --data")
        tables.refuse("needs --data")
        count = (devices or 1) * (impressions or 1)
        require_range("--devices × --impressions", count, 1, MAX_EVENTS)
        devices = devices or 2000
        _require_memory(script, *expected_counts(devices, impressions), "Lower --devices.")
        log = generate_log(devices, buckets, impressions, script.rng)
    else:
        refuse_given(
            "is for generated traffic, not --data", devices=devices, impressions=impressions
        )
        [table] = tables.read(data, named=spelling.needed())
        log = read_log(table, buckets, spelling)
        is_conversion = log.events.rows["bucket"] == CONVERSION
        _require_memory(script, len(is_conversion), int(is_conversion.sum()), "Use a shorter log.")
    events = log.events
    _require_playable(events)
    first_s, duration_s = _days_of_reports(events)

    keys = make_keys(script)
    common: dict[str, Any] = {
        "helper_keys": tuple(pair.public_key for pair in keys),
        "epsilon": epsilon,
        "delta": 0,
        "min_batch": min_batch,
        "buckets": buckets,
        "max_value": max_value,
        "duration_s": duration_s,
    }
    setup = Setup(
        tasks=tuple(
            Task(site=events.sites[n], number=n, **common) for n in range(events.conversion_sites)
        ),
        first_s=first_s,
        budget=round(1e6 * budget),
        global_budget=round(1e6 * (global_budget or 8 * budget)),
        quota=round(1e6 * (quota or 4 * budget)),
        lookback_days=lookback_days,
        credit=weights,
    )
    _cast(script, setup, events, keys, cohort)
    sales = np.bincount(events.rows["site"][events.rows["bucket"] == CONVERSION]).tolist()
    watched = watch(
        script, audit, [(each, each.number, sales[each.number]) for each in setup.tasks]
    )

    outcome = script.play()

    if any(name.startswith("device") for name in outcome.adversaries):
        script.warn("The counts and the true histograms leave out devices that are adversaries.")
    cohorts, is_confidential = honest_cohorts(outcome), data is not None
    accounts = settle(script, outcome, setup, events, cohorts, is_confidential)
    is_false = warn_of_false_epsilon(script, outcome, setup.tasks[0])
    conclude(script, setup, accounts, log.remarks, is_false, is_confidential)
    add_pictures(script, setup, accounts, is_confidential)
    result = _result(setup, accounts) | log.account.result
    if log.rows_left_out:
        result["rows_left_out"] = log.rows_left_out
    if is_false:
        result |= {"epsilon_per_site": None, "epsilon_all_sites": None}
    if can_audit(script, outcome, watched):
        result["audit"] = audit_reports(
            script, outcome, watched, setup, cohorts, accounts, is_confidential
        )
    return result


def _read_credit(credit: str) -> tuple[float, ...]:
    try:
        weights = tuple(map(float, credit.split(",")))
    except ValueError:
        weights = ()
    if not 0 < len(weights) <= MAX_TOUCHES or not all(1e-9 <= each <= 1e9 for each in weights):
        raise BadInput(f"--credit {credit}: give up to {MAX_TOUCHES} weights above 0, as in 2,1,1.")
    return weights


def _require_memory(script: Script, events: float, conversions: float, advice: str) -> None:
    script.require_memory(70 * events + 1000 * conversions, advice, driver_bytes=70 * events)


def _require_playable(events: Events) -> None:
    if not events.conversion_sites:
        raise BadInput("So few devices had no conversion. Raise --devices.")
    require_range("The number of conversion sites,", events.conversion_sites, 1, MAX_SITES)
    busiest = int(np.diff(events.starts).max())
    require_range("The number of one device's events,", busiest, 1, MAX_EVENTS_OF_A_DEVICE)
    times_s = events.rows["time_s"]
    if np.ptp(times_s) > MAX_DAYS * DAY_S or times_s.max() > 10**11:
        raise BadInput(
            f"The log spans over {MAX_DAYS:,} days, or lies far in the future. "
            "Its times must all be in one unit: convert those that are not, and delete rows whose "
            "time is a placeholder such as 0. If the unit was mistaken, give --time-format."
        )


def _days_of_reports(events: Events) -> tuple[float, float]:
    """Their start and length. Every party knows those, so they are whole days of conversions."""
    days = events.rows["time_s"][events.rows["bucket"] == CONVERSION] // DAY_S
    return float(days.min() * DAY_S), float((np.ptp(days) + 1) * DAY_S)


def _cast(
    script: Script, setup: Setup, events: Events, keys: list[hpke.KeyPair], cohort: int | None
) -> None:
    tasks, rows = setup.tasks, np.flatnonzero(events.rows["bucket"] == CONVERSION)
    bytes_each = tasks[0].envelope.size * math.ceil(len(rows) / len(events))
    size = cohort_size(cohort, len(events), bytes_each, "--cohort")
    script.cohorts("device", browsers, len(events), {"events": events}, size, setup=setup)
    buyers, sellers = events.device_of(rows), events.rows["site"][rows]
    customers = [buyers[sellers == task.number] for task in tasks]
    script.crowd("site", site, len(tasks), {"task": tasks, "customers": customers})
    verify_key = script.random_bytes(tasks[0].vdaf.verify_key_size)
    for number, own in enumerate(keys):
        script.party(f"helper-{number}", helper, tasks=tasks, keys=own, verify_key=verify_key)

    script.servers("site", "helper")
    script.secure("site", "device", one_way=True)
    script.secure("helper", "site")
    script.secure("helper", "helper")
    script.cheats("device", *DEVICE_CHEATS)
    script.cheats("helper", *HELPER_CHEATS)
    script.cheats("site", "ask-again")
    script.survives("device")
    script.distrusts("device")
    script.warm_up(load_libraries, "device", "site", "helper")
    script.warm_up(load_suffixes, "device")
    for load in (load_kernels, hpke_batch.load_kernels):
        script.warm_up(load, "device", "helper")


def _result(setup: Setup, accounts: Accounts) -> dict[str, Any]:
    def histogram(site: int) -> dict[str, Any]:
        stages = "released", "true", "unbudgeted", "unclamped"
        own = {stage: _plain(accounts.stages[stage][site]) for stage in stages}
        return own | {"released": None} if site in accounts.withheld else own

    counts = dict(accounts.counts)
    if not counts.get("asked_again"):
        counts = {key: count for key, count in counts.items() if not key.endswith("_again")}
    return {
        "epsilon_per_site": setup.epsilon_per_site,
        "epsilon_all_sites": setup.epsilon_all_sites,
        **counts,
        "rejected": dict(accounts.rejected),
        "error": accounts.errors(),
        "widespread_error": accounts.widespread_errors(),
        "largest_error": accounts.largest_error(),
        "noise_scale": float(setup.tasks[0].noise_scale),
        "report_bytes": setup.tasks[0].envelope.size,
        "histograms": {task.site: histogram(task.number) for task in setup.tasks},
    }


def _plain(values: Floats) -> list[float]:
    """Whole numbers as such. Only credit that is shared, or a value from a log, has a fraction."""
    return [round(each) if each.is_integer() else each for each in values.round(6).tolist()]
