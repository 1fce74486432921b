"""Runs `demo` as a user would."""

import re
from pathlib import Path

from tests.support.server import Server
from tests.support.waiting import wait_for


class Demo(Server):
    command = "demo"

    @property
    def fleet_pid(self):
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    @property
    def link(self):
        return wait_for(lambda: re.findall(r"http://\S+/login/\S+", self.log))[-1]

    def tasks(self, agent):
        return self.get("/api/v1/tasks", params={"agent": agent}).raise_for_status().json()["tasks"]

    def find(self, agent, holds):
        """Waits for a task of the agent of which `holds` is true."""
        return wait_for(lambda: next(filter(holds, self.tasks(agent)), None), f"a task of {agent}", timeout=90)

    def cancel(self, task):
        request = {"agent": task["agent"], "taskId": task["taskId"], "reason": "A test"}
        assert self.post("/api/v1/cancels", json=request).status_code == 202
