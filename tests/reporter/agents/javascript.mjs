// The agent of python_1.py on @a2a-js/sdk.
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { Reporter } from "./taskwake.mjs";

const reporter = new Reporter(process.env.TASKWAKE_URL);
const contexts = new Map();
const ids = (taskId) => ({ taskId, contextId: contexts.get(taskId) });
const status = (taskId, state) =>
  AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids(taskId), status: { state: `TASK_STATE_${state}` } }));
const chunk = (taskId, text, append) =>
  AgentEvent.artifactUpdate(
    TaskArtifactUpdateEvent.fromJSON({ ...ids(taskId), append, artifact: { artifactId: "doc", parts: [{ text }] } }),
  );

const executor = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const request = userMessage.parts[0].content.value;
    if (request === "just answer") {
      reporter.report("spend", { amount: "0.01" });
      const answer = { messageId: "answer", role: "ROLE_AGENT", parts: [{ text: "answer" }] };
      return bus.publish(AgentEvent.message(Message.fromJSON(answer)));
    }
    contexts.set(taskId, contextId);
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: 1 } })));
    if (task) return bus.publish(status(taskId, "COMPLETED"));
    bus.publish(status(taskId, "WORKING"));
    bus.publish(chunk(taskId, "one ", false));
    await new Promise((resolve) => setTimeout(() => resolve(reporter.report("spend", { amount: "0.20" }))));
    if (request === "ask") return bus.publish(status(taskId, "INPUT_REQUIRED"));
    if (request === "crash") throw new Error("crash");
    await new Promise(() => {});
  },
  async cancelTask(taskId, bus) {
    reporter.report("spend", { amount: "0.05" });
    bus.publish(chunk(taskId, "two", true));
    bus.publish(status(taskId, "CANCELED"));
  },
};

const card = AgentCard.fromJSON({ supportedInterfaces: [{ protocolBinding: "JSONRPC", protocolVersion: "1.0" }] });
const requestHandler = reporter.wrap(new DefaultRequestHandler(card, new InMemoryTaskStore(), executor));
const server = express()
  .use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
  .listen(0, "127.0.0.1", () => console.log(server.address().port));
process.once("SIGTERM", () => reporter.flush().then(() => process.exit()));
