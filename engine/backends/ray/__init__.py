"""Hosts as Ray actors. Only this package imports Ray, which is slow, so it does so late.

`cluster` starts a private cluster that keeps to this machine, or joins the user's once `probe` has
found it usable. `backend` makes each host one of the `host_actors`, which send parcels straight to
each other: over `lines` on one machine, and in calls on a cluster.
`actors` starts and calls a group of them, and says who was lost if one dies.
`memory` says beforehand if they or a run's data cannot fit. `printing` relays what parties print.

The nodes of a joined cluster share no files with the driver. `user_code` and `shipment` decide
which files each host needs, `mirror` lays them out on its node as they lie on the driver, and
`outputs` brings back what parties wrote. `nodes` keeps one more actor on each node, its agent,
which runs no party. So a silent node can be told from a busy host, and what a host wrote or
printed can be read while it is busy, or dead.
"""
