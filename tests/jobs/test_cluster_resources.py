"""How workers are sized for a cluster, from a description of its nodes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.cluster import on_cluster
from jobs.cluster.nodes import PLAN, Capacity, Need, Node, Plan
from jobs.resources import GPU_SHARE, THREADS, Share
from lexray.errors import UsageError

GIB = 2**30
LAUNCHER = {
    "max_workers": 12,
    "head_node_type": "head",
    "available_node_types": {
        "head": {"resources": {"CPU": 0}},
        "cpu": {"max_workers": 10, "resources": {"CPU": 16, "memory": 22 * GIB}},
        "gpu": {"max_workers": 4, "resources": {"CPU": 8, "GPU": 1, "memory": 22 * GIB}},
    },
}
FROM_ZERO = Capacity((), Plan.of_launcher(LAUNCHER))
FIXED = Capacity((Node(4, 0, 64 * GIB), Node(8, 0, 128 * GIB)), Plan())


def test_a_stray_address_joins_no_cluster(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "http://127.0.0.1:9")
    assert not on_cluster()


def test_workers_are_sized_for_the_nodes_that_an_autoscaler_may_add(monkeypatch):
    assert FROM_ZERO.room(Need(1)) == 0
    assert FROM_ZERO.greatest_room(Need(1)) == 10 * 16
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=False).need == Need(1)
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=True).need == Need(4, 1)
    monkeypatch.setenv(GPU_SHARE, "0.25")
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=True).need == Need(2, 0.25)
    monkeypatch.setenv(GPU_SHARE, "0")
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=True).need == Need(3)
    monkeypatch.setenv(PLAN, FROM_ZERO.plan.to_json())
    assert Plan.read() == FROM_ZERO.plan


def test_no_gpu_node_is_asked_for_unless_the_work_needs_one():
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=False).workers == 10 * 16
    assert Share.of_cluster(FROM_ZERO, None, 500, is_heavy=True).workers == 4
    only_gpus = Capacity((), Plan(((Node(8, 1), 4),), most=4))
    assert only_gpus.ceiling(Need(1)) == 4 * 8
    # Anyone may add nodes to a cluster with no autoscaler.
    assert Share.of_cluster(FIXED, None, 500, is_heavy=False).workers == 500


def test_few_heavy_tasks_get_the_spare_cores():
    threads = [Share.of_cluster(FIXED, None, tasks, True).threads for tasks in (1, 5, 50)]
    assert threads == [4, 2, 1]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [(THREADS, "9", "Use --threads 8 or fewer"), (GPU_SHARE, "0.5", "has no GPU")],
)
def test_what_can_never_be_met_is_refused(monkeypatch, name, value, message):
    monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=message):
        Share.of_cluster(FIXED, None, 5, is_heavy=True)
    # An autoscaler that does not say what it has may yet bring it.
    Share.of_cluster(Capacity(FIXED.alive, Plan(is_open=True)), None, 5, is_heavy=True)


def test_a_group_must_fit_at_once():
    FROM_ZERO.check(Need(4, 1), together=4)
    with pytest.raises(UsageError, match="Use --workers 4 or fewer"):
        FROM_ZERO.check(Need(4, 1), together=5)


NODES = st.builds(
    Node, st.integers(1, 96), st.sampled_from([0, 1, 8]), st.integers(0, 512).map(GIB.__mul__)
)


@given(st.lists(NODES, min_size=1, max_size=4), st.integers(1, 1000), st.booleans())
def test_a_worker_fits_every_node_of_its_kind(nodes, tasks, is_heavy):
    need = Share.of_cluster(Capacity(tuple(nodes), Plan()), None, tasks, is_heavy).need
    assert bool(need.gpus) == (is_heavy and any(node.gpus for node in nodes))
    assert all(need.room_on(node) for node in nodes if node.gpus or not need.gpus)


def test_more_threads_than_this_machine_has_are_refused(lexray, examples, tmp_path, monkeypatch):
    monkeypatch.setenv(THREADS, "")
    done = lexray("label", examples, "--out", tmp_path / "out", "--threads", 100_000)
    assert (done.returncode, "or fewer" in done.stderr) == (2, True)
