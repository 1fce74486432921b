"""Calls to the example agents, by the stories and by each other."""

import asyncio
import uuid
from collections.abc import Callable, Sequence

from a2a.client import Client
from a2a.helpers import new_text_part
from a2a.types import CancelTaskRequest, GetTaskRequest, Message, Role, SendMessageRequest, Task, TaskState

RUNNING = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)

Point = tuple[int, int]  # How far a task has got: the number of an artifact, and of a chunk in it.


def has_ended(task: Task) -> bool:
    return task.status.state not in RUNNING


def has_written(artifacts: int, parts: int = 1) -> Callable[[Task], bool]:
    return lambda task: len(task.artifacts) >= artifacts and len(task.artifacts[artifacts - 1].parts) >= parts


async def start(
    agent: Client, text: str, task_type: str, *, speed: float = 1, on: Sequence[Task] = (), pause: Point | None = None
) -> Task:
    """At the point `pause`, the agent waits for a cancel."""
    staging = ({"demoSpeed": speed} if speed != 1 else {}) | ({"demoPauseAt": list(pause)} if pause else {})
    message = Message(
        message_id=str(uuid.uuid4()),
        role=Role.ROLE_USER,
        parts=[new_text_part(text)],
        reference_task_ids=[task.id for task in on],
        metadata={"taskType": task_type} | staging,
    )
    [answer] = [answer async for answer in agent.send_message(SendMessageRequest(message=message))]
    return answer.task


async def until(agent: Client, task_id: str, condition: Callable[[Task], bool] = has_ended, every: float = 0.1) -> Task:
    """The task, once the condition holds or the task has ended."""
    while not (condition(task := await agent.get_task(GetTaskRequest(id=task_id))) or has_ended(task)):
        await asyncio.sleep(every)
    return task


async def cancel(agent: Client, task_id: str, reason: str) -> None:
    await agent.cancel_task(CancelTaskRequest(id=task_id, metadata={"reason": reason}))
