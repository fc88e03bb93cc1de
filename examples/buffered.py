"""Buffered asynchronous averaging, as in FedBuff (Nguyen et al., AISTATS 2022).

Threat model: none. This is not private. The server reads each update in the clear, where the paper
would hide the buffer by secure aggregation, and it believes whatever a client sends.
"""

import numpy as np

from engine import BadInput, Party, Script, scenario

FEATURES, ROWS = 10, 8  # No client has enough rows to find the weights alone.


async def client(me: Party, x: np.ndarray, y: np.ndarray, training_s: float) -> None:
    while True:
        version, start = await me.recv("server", "model")
        with me.phase("train"):
            weights = start
            for _ in range(5):
                weights = weights - 0.1 * x.T @ (x @ weights - y) / len(y)
            await me.sleep(training_s)
        with me.phase("upload"):
            await me.send("server", "update", [version, weights - start])


async def server(me: Party, buffer: int, steps: int) -> tuple[np.ndarray, list[int]]:
    """Step whenever the buffer is full. No one waits for the slowest client."""
    weights, version, buffered, staleness = np.zeros(FEATURES), 0, [], []
    with me.phase("broadcast"):
        await me.send("client", "model", [version, weights])
    with me.phase("average"):
        while version < steps:
            message = await me.next("client", "update", timeout_s=600)
            trained_on, update = message.payload
            staleness.append(version - trained_on)
            buffered.append(update / np.sqrt(1 + staleness[-1]))  # A stale update counts for less.
            if len(buffered) == buffer:
                weights, version, buffered = weights + np.mean(buffered, axis=0), version + 1, []
            await me.send(message.sender, "model", [version, weights])
    return weights, staleness


@scenario
def buffered(
    script: Script, clients: int = 50, buffer: int = 10, steps: int = 40
) -> dict[str, float]:
    """Fit a linear model in the clear, with a step for every `buffer` updates that come in."""
    if min(clients, buffer, steps) < 1:
        raise BadInput("--clients, --buffer and --steps must each be at least 1.")
    x = script.rng.normal(size=(clients, ROWS, FEATURES))
    y = x @ script.rng.normal(size=FEATURES) + script.rng.normal(0, 0.1, (clients, ROWS))
    training_s = script.rng.lognormal(1, 1, clients)  # From under a second to half a minute.
    script.crowd("client", client, size=clients, each={"x": x, "y": y, "training_s": training_s})
    script.party("server", server, buffer=buffer, steps=steps)
    script.servers("server")
    script.service("client")  # They train for as long as the server wants them to.

    weights, staleness = script.play()["server"]

    pooled = np.linalg.lstsq(x.reshape(-1, FEATURES), y.ravel())[0]
    error = float(np.linalg.norm(weights - pooled) / np.linalg.norm(pooled))
    script.check("the weights are within 5% of least squares on all rows", error < 0.05)
    return {"error": error, "updates": len(staleness), "most_staleness": max(staleness)}
