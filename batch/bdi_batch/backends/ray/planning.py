"""Choosing the number of actors, and the resources of each."""

import math
from dataclasses import dataclass

from bdi_core.errors import BDIError, ErrorCode, InputError
from bdi_core.schemas import DeviceChoice

# More cores per actor means fewer copies of the model, but more contention for the GIL.
_MAX_CORES_PER_ACTOR = 4


@dataclass(frozen=True)
class ActorPoolPlan:
    """The size of an actor pool, and the resources that each actor reserves."""

    actor_count: int
    cores_per_actor: int
    gpus_per_actor: int


def plan_actor_pool(nodes: list[dict[str, float]], device: DeviceChoice) -> ActorPoolPlan:
    """Plan one actor per GPU or, without GPUs, enough actors to use every core.

    Args:
        nodes: Each live node's Ray resources.
        device: The requested device. With "cpu", GPUs are ignored.

    Returns:
        The plan.

    Raises:
        BDIError: If no node has a CPU, or `device` is "cuda" and no node has a GPU.
    """
    capacities = [
        (int(node["CPU"]), int(node.get("GPU", 0))) for node in nodes if node.get("CPU", 0) >= 1
    ]
    gpu_capacities = [(cpus, min(cpus, gpus)) for cpus, gpus in capacities if gpus]
    if gpu_capacities and device != "cpu":
        core_count = min(_MAX_CORES_PER_ACTOR, *(cpus // gpus for cpus, gpus in gpu_capacities))
        return ActorPoolPlan(sum(gpus for _, gpus in gpu_capacities), core_count, gpus_per_actor=1)
    if device == "cuda":
        message = "`device=cuda` requires a GPU, and the Ray cluster has none."
        raise InputError(message, ErrorCode.DEVICE_UNAVAILABLE, "device")
    if not capacities:
        message = "The Ray cluster has no node with a CPU. Start a worker node."
        raise BDIError(message, ErrorCode.DEVICE_UNAVAILABLE)
    cpu_counts = [cpus for cpus, _ in capacities]
    core_count = math.gcd(_MAX_CORES_PER_ACTOR, *cpu_counts)
    return ActorPoolPlan(sum(cpu_counts) // core_count, core_count, gpus_per_actor=0)
