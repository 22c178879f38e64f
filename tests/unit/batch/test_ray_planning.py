"""Sizing the Ray actor pool."""

import pytest

from bdi_batch.backends.ray.planning import ActorPoolPlan, plan_actor_pool
from bdi_core.errors import ErrorCode
from support.errors import expect_error

CPU_NODES = [{"memory": 1.0}, {"CPU": 8.0}, {"CPU": 6.0}]
MIXED_NODES = [{"CPU": 8.0}, {"CPU": 4.0, "GPU": 2.0}]


@pytest.mark.parametrize(
    ("nodes", "device", "expected"),
    [
        (CPU_NODES, "auto", ActorPoolPlan(actor_count=7, cores_per_actor=2, gpus_per_actor=0)),
        (MIXED_NODES, "auto", ActorPoolPlan(actor_count=2, cores_per_actor=2, gpus_per_actor=1)),
        (MIXED_NODES, "cpu", ActorPoolPlan(actor_count=3, cores_per_actor=4, gpus_per_actor=0)),
    ],
)
def test_plan_uses_all_resources(nodes, device, expected):
    assert plan_actor_pool(nodes, device) == expected


def test_cuda_requires_gpu_node():
    with expect_error(ErrorCode.DEVICE_UNAVAILABLE, "device"):
        plan_actor_pool(CPU_NODES, "cuda")
