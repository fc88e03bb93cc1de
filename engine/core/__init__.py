"""The simulator: parties, the messages between them, and virtual time.

A party's program is a coroutine, and its `me` (`party`, `cohort`) is its only way to the world.
Each call on `me` becomes a request (`requests`), which the coroutine yields to its `host`. A host
runs one party, or a share of a crowd. It passes what they send through the `wire`, which decides
when the message arrives and what `faults` do to it, and puts what they receive in a `mailbox`.
Many messages between a party and a cohort take the same way together, in `columns`.

There is no global clock and no global queue of events. Each party has a clock of its own, which
moves when it sleeps or takes a message that arrives later. Hosts therefore run side by side, in
any order, and only exchange `packets`. Whatever needs a view of them all, such as whether a
deadline has really run out, waits until nothing earlier can happen anywhere: see `scheduler`.

Nothing here starts a process of the operating system: `engine.backends` decides where hosts run.
The only files are the `spool`'s, which are temporary and hold unread mail that outgrows memory.
"""
