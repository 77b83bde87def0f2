"""A real Ray cluster of two nodes, on loopback."""

import importlib
import os
import signal
import socket
import tempfile
from pathlib import Path

import pytest

from muslin.batch import run_batch
from muslin.errors import UsageError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(chores):
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as home:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: keep to loopback.
        patch.setenv("RAY_TMPDIR", home)
        patch.setenv("HOME", home)
        # Ray's API server asks cloud metadata addresses where it runs, even with statistics off,
        # unless this file exists. Tasks need no such server, so it is not started either.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        pytest.importorskip("ray")
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_log_monitor": False}
        nodes = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
        try:
            nodes.add_node(**node)
            yield nodes
        finally:
            nodes.shutdown()


def test_a_command_gives_the_same_results_on_a_cluster(cluster, shouting):
    assert len(shouting.finish("--ray", cluster.address)) == shouting.count


def test_work_that_a_node_cannot_import_is_one_line(cluster):
    class Absent:
        def __reduce__(self):
            return importlib.import_module, ("a_module_that_the_node_lacks",)

    with pytest.raises(UsageError, match=r"a_module_that_the_node_lacks.*Install Muslin on every node"):
        list(run_batch(str, [Absent()], ray=cluster.address))


def test_no_result_is_lost_when_a_worker_and_then_a_whole_node_is_killed(cluster, chores, capsys):
    results, killed_worker, killed_at = [], None, None
    for outcome in run_batch(chores.where, range(1000), ray=cluster.address):
        assert outcome.error is None
        results.append(outcome.result)
        _, worker, _ = outcome.result
        if killed_worker is None and len({node for _, _, node in results}) == 2:
            os.kill(killed_worker := worker, signal.SIGKILL)
        elif killed_at is None and len({worker for _, worker, _ in results}) == 3:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            killed_at = len(results)
        elif killed_at and len(results) == killed_at + 40:
            break
    assert killed_at
    assert capsys.readouterr().out == ""
    assert [job for job, _, _ in results] == list(range(killed_at + 40))


def test_an_address_with_no_cluster_is_refused_at_once(cluster, chores):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UsageError, match="no Ray cluster"):
            list(run_batch(chores.act, [1], ray=f"127.0.0.1:{deaf.getsockname()[1]}"))
