"""Where hosts run: in this process (`local`), or each in a Ray actor (`ray`).

A backend only moves parcels between hosts, and says when they have settled. All that decides a
run's outcome is in `engine.core`, so both give the same digest. `playing` starts the one that the
run's `settings` ask for, and hands it to the scheduler.
"""
