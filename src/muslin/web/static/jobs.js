// The server's answers. A view asks for one by all that goes into it, so it never gets another call's result.

import { Blocked, call } from "./client.js";
import { redraw, state } from "./state.js";
import { RenderCache } from "./view.js";

const AT_ONCE = 2;
const TYPING_MS = 400;

const jobs = new RenderCache();
const blobNumbers = new WeakMap();
let [wanted, running, blobCount, typing, interrupted] = [[], 0, 0, null, null];

function numbered(_, value) {
  if (!(value instanceof Blob)) return value;
  if (!blobNumbers.has(value)) blobNumbers.set(value, ++blobCount);
  return blobNumbers.get(value);
}

export const keyOf = (...parts) => JSON.stringify(parts, numbered);

/** The call's `value`, its `error`, or while it waits neither. Calls are made in the order of asking. */
export const ask = (verb, request = {}, prepare = (answer) => answer) =>
  jobs.get(keyOf(verb, request), () => ({ run: () => call(verb, request).then(prepare) }));

export const isDone = (job) => job.value !== undefined || job.error !== undefined;

/** After a render, forget what it did not ask for, and work on what it did. */
export function schedule() {
  wanted = jobs.sweep();
  startSome();
}

function startSome() {
  for (const job of wanted) {
    if (running >= AT_ONCE || state.blocked || typing) return;
    if (!job.isRunning && !isDone(job)) run(job);
  }
}

async function run(job) {
  [job.isRunning, running] = [true, running + 1];
  try {
    job.value = await job.run();
  } catch (error) {
    if (!(error instanceof Blocked)) job.error = error.message;
  }
  [job.isRunning, running] = [false, running - 1];
  redraw();
}

/** Make no call for a half-typed value. */
export function waitForTyping() {
  clearTimeout(typing);
  typing = setTimeout(() => startSome((typing = null)), TYPING_MS);
}

/** The same action, but a failure shows on the page, past any dialog, and `resume` repeats one that was cut off. */
export function reporting(action) {
  return async function attempt() {
    redraw({ trouble: null, actions: state.actions + 1 });
    try {
      await action();
    } catch (error) {
      if (error instanceof Blocked) interrupted = attempt;
      else redraw({ trouble: error.message, dialog: null });
    }
    redraw({ actions: state.actions - 1 });
  };
}

export async function refreshStatus() {
  await call("status").then((status) => redraw({ status }), (error) => error instanceof Blocked || redraw({ trouble: error.message }));
}

export async function resume() {
  redraw({ blocked: null });
  await refreshStatus();
  const action = interrupted;
  interrupted = null;
  await action?.();
}
