// The chunker on @a2a-js/sdk 1.x. chunker.py describes its work and its modes.
const { setTimeout: sleep } = require("node:timers/promises");
const express = require("express");
const { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } = require("@a2a-js/sdk");
const { TaskNotCancelableError } = require("@a2a-js/sdk/errors");
const sdk = require("@a2a-js/sdk/server");
const { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } = require("@a2a-js/sdk/server/express");

const options = JSON.parse(process.argv[2]);
const paths = { JSONRPC: "/rpc", "HTTP+JSON": "/rest" };
const runs = {};
const calls = {};

function signal() {
  let set;
  return Object.assign(new Promise((resolve) => (set = resolve)), { set });
}

const status = (state) => ({ state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() });

function tell(bus, run, state) {
  bus.publish(sdk.AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...run.ids, status: status(state) })));
}

function emit(bus, run, name, text, append, lastChunk) {
  const update = { ...run.ids, artifact: { artifactId: name, name, parts: [{ text }] }, append, lastChunk };
  bus.publish(sdk.AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON(update)));
}

async function work(bus, run) {
  while (run.sent < 15) {
    if (run.sent === run.stopAfter) return tell(bus, run, "CANCELED");
    if (run.sent === Number(run.hold)) await run.released;
    await sleep(1000 * run.tick);
    if (run.stopped) return;
    const [name, chunk] = [`a${Math.floor(run.sent / 3) + 1}`, run.sent++ % 3];
    emit(bus, run, name, `${name}c${chunk + 1};`, chunk > 0, chunk === 2);
  }
  tell(bus, run, "COMPLETED");
}

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const words = userMessage.parts[0].content.value.split(" ").map((word) => word.split("="));
    const run = { mode: "immediate", tick: 0.01, ...Object.fromEntries(words), ids: { taskId, contextId }, sent: 0 };
    runs[taskId] = Object.assign(run, { released: signal(), done: signal() });
    const task = Task.fromJSON({ id: taskId, contextId, status: status("SUBMITTED") });
    bus.publish(sdk.AgentEvent.task({ ...task, history: [userMessage] }));
    tell(bus, run, "WORKING");
    await work(bus, run);
    run.done.set();
  },

  async cancelTask(taskId, bus) {
    const run = runs[taskId];
    const is = (...modes) => modes.includes(run.mode);
    if (is("refuse")) throw new TaskNotCancelableError();
    if (is("immediate", "late", "stall")) run.stopped = true;
    if (is("stall")) await run.released;
    if (run.stopped) tell(bus, run, "CANCELED");
    if (is("late")) {
      emit(bus, run, "late", "late", false, false);
      tell(bus, run, "COMPLETED");
    }
    if (is("window", "flag")) run.stopAfter ??= run.sent + Number(run.more ?? 3);
    if (!is("ignore")) run.released.set();
    if (is("window", "finish")) await run.done;
  },
};

const app = express();
const server = app.listen(options.port, "127.0.0.1", () => {
  const { port } = server.address();
  const base = options.advertise || `http://127.0.0.1:${port}`;
  const cardWith = (bindings) => AgentCard.fromJSON({
    name: "chunker",
    description: "Emits five chunked artifacts.",
    version: "1",
    capabilities: { streaming: options.streaming, pushNotifications: true },
    supportedInterfaces: bindings.map((protocolBinding) => ({
      url: base + paths[protocolBinding],
      protocolBinding,
      protocolVersion: "1.0",
    })),
  });
  const card = cardWith(Object.keys(paths)); // The SDK serves only what its own card lists.
  const configs = new sdk.InMemoryPushNotificationStore();
  const sender = new sdk.DefaultPushNotificationSender(configs, { timeout: 60000 });
  const handler = new sdk.DefaultRequestHandler(card, new sdk.InMemoryTaskStore(), executor, undefined, configs, sender);
  const methods = { cancel: "cancelTask", get: "getTask", send: "sendMessage", subscribe: "resubscribe" };
  for (const [name, attribute] of Object.entries(methods)) {
    const method = handler[attribute].bind(handler);
    handler[attribute] = (params, ...rest) => {
      (calls[name] ??= []).push(params);
      return method(params, ...rest);
    };
  }

  const serving = { requestHandler: handler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: async () => cardWith(options.bindings) }));
  app.use((request, response, next) => {
    const allowed = Object.entries(options.headers).every(([name, value]) => request.get(name) === value);
    allowed ? next() : response.status(401).json({ error: "unauthorized" });
  });
  app.use("/rpc", jsonRpcHandler(serving));
  app.use("/rest", restHandler(serving));
  app.get("/control", (request, response) => {
    runs[request.query.release]?.released.set();
    response.json({ calls });
  });
  console.log(JSON.stringify({ port }));
});
