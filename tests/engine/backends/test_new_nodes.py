"""A retry takes in the nodes that have joined since. A stand-in plays Ray's part."""

import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from engine import BadInput, scenario
from engine.backends.local import LocalBackend
from engine.backends.ray import nodes
from engine.commands import running
from engine.core.scheduler import HostLost

OURS = "1.0", "source"


class Cluster:
    def __init__(self):
        self.installed, self.agents, self.killed = {}, {}, []
        self.kill = self.killed.append
        self.wait = Mock()

    def nodes(self):
        about = {"Alive": True, "NodeManagerAddress": "127.0.0.1", "Resources": {"CPU": 1}}
        return [about | {"NodeID": name} for name in self.installed]

    def remote(self, _):
        return SimpleNamespace(options=lambda on, **_: Mock(remote=lambda: self._agent(on)))

    def _agent(self, name):
        assert name not in self.agents
        agent = self.agents[name] = Mock()
        agent.open.remote.return_value = self.installed[name], f"/{name}"
        return agent

    def get(self, call):
        return call


@pytest.fixture
def cluster(monkeypatch):
    cluster = Cluster()
    monkeypatch.setitem(sys.modules, "ray", cluster)
    monkeypatch.setattr(nodes, "placed_on", lambda name: {"on": name})
    monkeypatch.setattr(nodes, "_agent_class", lambda: Mock(installation=lambda: OURS))
    monkeypatch.setattr(nodes, "_has_succeeded", lambda call: call != ("silent", "/silent"))
    return cluster


def test_a_retry_uses_the_new_nodes_that_fit_and_not_the_lost_one(
    cluster, run, monkeypatch, capsys
):
    async def party(me):
        pass

    @scenario
    def story(script):
        script.party("p", party)
        script.play()

    def finish(backend, end):
        with nodes.working_nodes() as working:
            used.append([(node.id, node.folder) for node in working.place([2])])
            if len(used) == 1:
                working.living[1].is_lost = True  # Ray still lists it.
                cluster.installed |= {"new": OURS, "old": ("0.9", "source"), "silent": "silent"}
                raise HostLost("p was lost.")
        assert cluster.killed == [cluster.agents["old"], cluster.agents["silent"]]
        return honest(backend, end)

    used, honest = [], LocalBackend.finish
    cluster.installed = {"a": OURS, "b": OURS}
    monkeypatch.setattr(LocalBackend, "finish", finish)
    monkeypatch.setattr(running, "joined", lambda _: nodes.working_nodes())
    assert run(story, retries=1)["status"] == "ok"
    assert used == [[("a", "/a"), ("b", "/b")], [("a", "/a"), ("new", "/new")]]
    assert "node old at 127.0.0.1 has partysim 0.9" in capsys.readouterr().err
    assert len(cluster.killed) == 5
    assert set(cluster.killed) == set(cluster.agents.values())


def test_a_node_that_does_not_fit_at_the_start_is_refused(cluster):
    cluster.installed = {"a": OURS, "b": None}
    with pytest.raises(BadInput, match=r"node b .* has no partysim"), nodes.working_nodes():
        pass
    assert cluster.killed == list(cluster.agents.values())
