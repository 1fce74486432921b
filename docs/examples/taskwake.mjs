// Reports an @a2a-js/sdk 1.x agent to Taskwake. Copy this file into your project. It needs Node 20 or later.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Message, StreamResponse, TaskState, TaskStatus } from "@a2a-js/sdk";

const BATCH_EVENTS = 1000;
const BATCH_BYTES = 512 * 1024;
const MOST_GAPS = 10_000;

export class Reporter {
  #url;
  #token;
  #room;
  #waiting = [];
  #gaps = new Map();
  #sending = null;
  #lastMicros = 0;
  #currentTask = new AsyncLocalStorage();

  constructor(url, token = process.env.TASKWAKE_TOKEN, maxBytes = 64 * 1024 * 1024) {
    this.#url = `${url.replace(/\/+$/, "")}/api/v1/events`;
    this.#token = token;
    this.#room = maxBytes;
  }

  /** Report every event and cancel of a DefaultRequestHandler, and return it. */
  wrap(handler) {
    const executor = handler.agentExecutor;
    const execute = executor.execute.bind(executor);
    const cancelTask = handler.cancelTask.bind(handler);
    const heard = new WeakSet(); // A task's later messages share its bus.

    executor.execute = (request, bus) => {
      const { taskId } = request;
      const message = { ...Message.toJSON(request.userMessage), taskId };
      const listener = ({ kind, data }) => {
        if (kind === "message") return; // A plain answer: there is no task.
        try {
          this.#put(taskId, StreamResponse.toJSON({ payload: { $case: kind, value: data } }));
        } catch (error) {
          this.#drop(taskId, error);
        }
      };
      if (!heard.has(bus)) bus.on("event", listener);
      heard.add(bus);
      // The request holds the references, and not every agent copies it into its task.
      bus.once("event", ({ kind, data }) => {
        if (kind !== "message") return this.#put(taskId, { message });
        // Says that there is no task, so that what the request spent does not pass for one. The text stays here.
        const answer = { taskId, messageId: data.messageId, role: "ROLE_AGENT", parts: [] };
        if (!request.task) this.#put(taskId, { message: answer });
      });
      return this.#currentTask.run(taskId, () => execute(request, bus));
    };

    handler.cancelTask = async (params, context) => {
      const taskId = params.id;
      // A wrong id must not invent a task.
      if (!taskId || !(await handler.taskStore.load(taskId, context))) return cancelTask(params, context);
      const text = (value) => (typeof value === "string" && value ? value.slice(0, 512) : undefined);
      const cancelRequest = { taskId, by: text(context?.user?.userName), reason: text(params.metadata?.reason) };
      this.#put(taskId, { cancelRequest }, text(params.metadata?.taskwake?.requestId));
      const hadBus = handler.eventBusManager.getByTaskId(taskId, context);
      const task = await this.#currentTask.run(taskId, () => cancelTask(params, context));
      if (!hadBus && task.status.state === TaskState.TASK_STATE_CANCELED) {
        // The SDK stored that by itself, with no event.
        const status = TaskStatus.toJSON(task.status);
        this.#put(taskId, { statusUpdate: { taskId, contextId: task.contextId, status } });
      }
      return task;
    };
    return handler;
  }

  /** One of Taskwake's own bodies: "spend", "call", "callsSeen", "consumed", "delegated" or "effect". */
  report(kind, body, taskId = this.#currentTask.getStore()) {
    if (taskId) this.#put(taskId, { [kind]: { ...body, taskId } });
    else console.warn(`Taskwake could not report ${kind}: no task is current here`);
  }

  /** Resolves to true once every event is answered, or to false after `ms`. */
  async flush(ms = 5000) {
    const done = new AbortController();
    await Promise.race([this.#sending, sleep(ms, null, done).catch(() => {})]);
    done.abort();
    return !this.#sending;
  }

  #put(taskId, body, id = randomUUID()) {
    try {
      const json = JSON.stringify({ id, time: this.#now(), ...body });
      const bytes = Buffer.byteLength(json);
      if (bytes > this.#room && !body.gap) throw new Error("the reporter's memory is full");
      this.#room -= bytes;
      this.#waiting.push({ taskId, json, bytes, isGap: "gap" in body });
      this.#sending ??= this.#send();
    } catch (error) {
      this.#drop(taskId, error);
    }
  }

  #drop(taskId, cause) {
    if (!this.#gaps.has(taskId)) {
      if (this.#gaps.size >= MOST_GAPS) return;
      console.warn(`Taskwake dropped an event of task ${taskId}: ${cause}`);
    }
    this.#gaps.set(taskId, (this.#gaps.get(taskId) ?? 0) + 1);
    this.#sending ??= this.#send();
  }

  /** Taskwake orders a task's events by time, so no two may share one. */
  #now() {
    const micros = (this.#lastMicros = Math.max(this.#lastMicros + 1, Date.now() * 1000));
    const rest = String(micros % 1000).padStart(3, "0");
    return new Date(Math.floor(micros / 1000)).toISOString().replace("Z", `${rest}Z`);
  }

  async #send() {
    await sleep(10); // Lets a batch fill.
    let pause = 0;
    while (this.#waiting.length || this.#gaps.size) {
      if (!this.#waiting.length) {
        for (const [taskId, events] of this.#gaps) this.#put(taskId, { gap: { taskId, events } });
        this.#gaps.clear();
      }
      let bytes = 0;
      const batch = this.#waiting.slice(0, BATCH_EVENTS).filter((e, i) => (bytes += e.bytes) <= BATCH_BYTES || !i);
      try {
        await this.#post(batch);
        for (const event of this.#waiting.splice(0, batch.length)) this.#room += event.bytes;
        pause = 0;
      } catch (error) {
        if (!pause) console.warn(`Taskwake takes no events, and will be tried again: ${error.cause ?? error}`);
        pause = Math.min(5000, pause * 2 || 100);
        await sleep(pause, null, { ref: false }); // An outage must not keep the process alive.
      }
    }
    this.#sending = null;
  }

  async #post(batch) {
    const response = await fetch(this.#url, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" },
      body: `{"batch":1,"sentAt":"${this.#now()}","events":[${batch.map((event) => event.json)}]}`,
      redirect: "error",
      signal: AbortSignal.timeout(30_000),
    });
    const answer = await response.text();
    if ([400, 413].includes(response.status)) {
      for (const event of batch) if (!event.isGap) this.#drop(event.taskId, answer); // A resend would fare no better.
    } else if (!response.ok) {
      throw new Error(`HTTP ${response.status}`);
    } else {
      for (const { error } of JSON.parse(answer).rejected) console.warn(`Taskwake refused an event: ${error}`);
    }
  }
}
