"""A pool of Ray actors that replaces dead actors and retries their batches.

`ray.util.ActorPool` does neither, and does not report which input failed. Ray's own
`max_task_retries` retries on the same actor, which cannot restart if its node is lost and the other
nodes are full.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray

from bdi_batch.backends.base import MAX_ATTEMPTS
from bdi_batch.backends.ray.planning import ActorPoolPlan
from bdi_core.errors import BDIError, ErrorCode

type ActorHandle = Any
type ObjectRef = Any

_PROGRESS_TIMEOUT_SECONDS = 1800


@dataclass
class _Task:
    batch: bytes
    attempt_count: int = 0


class ActorPool:
    """Runs one batch at a time on each actor, so that a crash is attributed to that batch alone.

    Args:
        create_actor: Starts an actor that has the methods of `worker.Worker`.
        get_plan: Returns the plan for the cluster's current nodes.
        log: Receives progress messages.
    """

    def __init__(
        self,
        create_actor: Callable[[ActorPoolPlan], ActorHandle],
        get_plan: Callable[[], ActorPoolPlan],
        log: Callable[[str], None],
    ) -> None:
        self._create_actor, self._get_plan, self._log = create_actor, get_plan, log
        self._plan = get_plan()
        self._queue: deque[_Task] = deque()
        self._idle: list[ActorHandle] = []
        # An actor gets no batch until it responds to a ping, since it may never be scheduled.
        self._pinged: dict[ObjectRef, ActorHandle] = {}
        self._running: dict[ObjectRef, tuple[ActorHandle, _Task]] = {}
        self._ping_failure_count = 0

    def map_batches(self, batches: Iterator[bytes], failed_batches: list[bytes]) -> Iterator[bytes]:
        """Run `predict_batch` on each batch, prefetching one batch per actor.

        Args:
            batches: The pickled batches.
            failed_batches: Receives each batch on which `MAX_ATTEMPTS` actors died.

        Yields:
            The result of each other batch, in completion order.

        Raises:
            BDIError: If no actor responds within the progress timeout.
            RayError: If actors repeatedly fail to start.
        """
        while True:
            self._submit_tasks()
            if len(self._queue) < self._plan.actor_count and (batch := next(batches, None)):
                self._queue.append(_Task(batch))
            elif self._queue or self._running:
                self._start_actors()
                reference = self._wait_for_response()
                if reference in self._pinged:
                    self._collect_ping(reference)
                elif (result := self._collect_result(reference, failed_batches)) is not None:
                    yield result
            else:
                return

    def _submit_tasks(self) -> None:
        while self._queue and self._idle:
            actor, task = self._idle.pop(), self._queue.popleft()
            task.attempt_count += 1
            self._running[actor.predict_batch.remote(ray.put(task.batch))] = actor, task

    def _start_actors(self) -> None:
        with suppress(BDIError):  # Keep the last plan while every usable node is down.
            self._plan = self._get_plan()
        plan = self._plan
        target_count = min(plan.actor_count, len(self._queue) + len(self._running))
        missing_count = target_count - len(self._idle) - len(self._pinged) - len(self._running)
        if missing_count > 0:
            self._log(
                f"Ray: {target_count} actor(s), each with {plan.cores_per_actor} core(s), "
                f"{plan.gpus_per_actor} GPU(s)."
            )
            for _ in range(missing_count):
                self._ping_actor(self._create_actor(plan))

    def _ping_actor(self, actor: ActorHandle) -> None:
        self._pinged[actor.ping.remote()] = actor

    def _wait_for_response(self) -> ObjectRef:
        ready, _ = ray.wait([*self._pinged, *self._running], timeout=_PROGRESS_TIMEOUT_SECONDS)
        if not ready:
            raise BDIError(
                f"Ray returned no result for {_PROGRESS_TIMEOUT_SECONDS} s. Check that the nodes "
                "are running and have free resources.",
                ErrorCode.TIMEOUT,
            )
        return ready[0]

    def _collect_ping(self, reference: ObjectRef) -> None:
        actor = self._pinged.pop(reference)
        try:
            ray.get(reference)
        except ray.exceptions.RayError:
            ray.kill(actor)
            self._ping_failure_count += 1
            if self._ping_failure_count >= MAX_ATTEMPTS * self._plan.actor_count:
                raise
        else:
            self._ping_failure_count = 0
            self._idle.append(actor)

    def _collect_result(self, reference: ObjectRef, failed_batches: list[bytes]) -> bytes | None:
        actor, task = self._running.pop(reference)
        try:
            result: bytes = ray.get(reference)
        except ray.exceptions.RayError:
            ray.kill(actor)
            # If a node was lost, its idle actors are dead too, and would use up the attempts.
            while self._idle:
                self._ping_actor(self._idle.pop())
            if task.attempt_count < MAX_ATTEMPTS:
                self._queue.appendleft(task)
            else:
                failed_batches.append(task.batch)
            return None
        self._idle.append(actor)
        return result
