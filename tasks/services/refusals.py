"""Why nothing can be sent to an agent about a task."""


class CannotCancel(Exception):
    pass


class TaskUnknown(CannotCancel):
    def __init__(self) -> None:
        super().__init__("No such task is known.")


class TaskEnded(CannotCancel):
    def __init__(self, state: str) -> None:
        super().__init__(f"The task has already ended: it is {state}.")


class NoAgentUrl(CannotCancel):
    def __init__(self, agent: str) -> None:
        super().__init__(f"No URL is registered for the agent {agent}, so nothing can be sent to it.")
