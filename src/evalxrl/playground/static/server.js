// Questions to the Python side. A refusal is an answer too: `{error: {code}}`.

import { html, sleep, write } from "./dom.js";
import { data } from "./state.js";
import { words } from "./words.js";

const RETRY = 500; // Milliseconds between tries while the server is away.
const BAD_GATEWAY = 502; // From here on, a proxy says that the server is away.
const unanswered = new Set();

/** Says that the server is away, for as long as anything waits for it. */
export const outage = html("p.problem.outage", { role: "alert" });

/** Repeats `attempt` until it gives an answer. Gives nothing if `signal` aborts first. */
async function patiently(attempt, signal) {
  let answer = await attempt();
  while (!answer && !signal?.aborted) {
    unanswered.add(attempt);
    write(outage, words.outage);
    await sleep(RETRY);
    if (!signal?.aborted) answer = await attempt();
  }
  unanswered.delete(attempt);
  if (!unanswered.size) write(outage, "");
  return answer;
}

export function ask(question, body, signal) {
  const request = { method: "POST", body: JSON.stringify(body), signal };
  const attempt = () =>
    fetch(`api/${question}`, request)
      .then((response) => response.status < BAD_GATEWAY && response.json())
      .catch((error) => error instanceof SyntaxError && { error: { code: "request" } });
  return patiently(attempt, signal);
}

/**
 * One call of `work` at a time. Calls made meanwhile become one, so a dragged slider never lags.
 * Each caller's promise settles when no work is left.
 */
export function coalesced(work) {
  let [running, again] = [undefined, false];
  async function drain() {
    while (again) {
      again = false;
      await work(() => again);
    }
    running = undefined;
  }
  return () => {
    again = true;
    return (running ??= drain());
  };
}

/** Two learners on the server, which live as long as a socket. */
class LiveRun {
  round = 0;
  ending = new AbortController();

  constructor(scene) {
    this.scene = scene;
    this.opening = patiently(() => this.connect(), this.ending.signal);
  }

  connect() {
    const socket = new WebSocket(new URL("api/run", location.href.replace(/^http/, "ws")));
    this.socket = socket;
    socket.onopen = () =>
      this.ending.signal.aborted ? socket.close() : socket.send(JSON.stringify(this.scene));
    return this.answer();
  }

  /** The next message, or nothing if the socket closes first. */
  answer() {
    return new Promise((resolve) => {
      this.socket.onmessage = (message) => resolve(JSON.parse(message.data));
      this.socket.onclose = () => resolve();
    });
  }

  send(rounds) {
    this.socket.send(rounds);
    return this.answer();
  }

  /** The seed fixes a run, so one that was lost with its socket is learnt again up to its round. */
  async resume(rounds) {
    if (this.socket.readyState !== WebSocket.OPEN) {
      const opening = await this.connect();
      if (!opening || opening.error) return opening;
      if (this.round && !(await this.send(this.round))) return;
    }
    return this.send(rounds);
  }

  async advance(rounds) {
    const frame = await patiently(() => this.resume(rounds), this.ending.signal);
    this.round += rounds;
    return frame;
  }

  close() {
    this.ending.abort();
    if (this.socket.readyState === WebSocket.OPEN) this.socket.close();
  }
}

class RecordedRun {
  round = 0;
  opening = data.recording.opening;

  advance(rounds) {
    const ahead = data.recording.frames.filter((frame) => frame.round > this.round);
    const passed = ahead.filter((frame, i) => i === 0 || frame.round <= this.round + rounds);
    this.round = passed.at(-1).round;
    return { ...passed.at(-1), curve: passed.flatMap((frame) => frame.curve) };
  }

  close() {}
}

export const openRun = (scene) => (data.recording ? new RecordedRun() : new LiveRun(scene));
