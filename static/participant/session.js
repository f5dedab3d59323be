// Who this is, and where they stand: it posts one step, and keeps the state that comes back.

import { Refusal, call, memory, watch } from "./connection.js";
import { isChat, say, showTrouble, study } from "./screens.js";

const query = new URLSearchParams(location.search);
const givenId = study.id_parameters.map((name) => query.getAll(name).at(-1)).find(Boolean);
export const saved = memory(`turnmark:${study.slug}:${givenId ?? ""}`);

export const now = {
  state: null, // the server's latest; null before consent
  previous: null, // the one before it
  given: new Map(), // the answers so far about this turn or conversation
  correcting: null, // the last answer, while it is being changed
  busy: false,
  render: null,
};
let stopWatching = null;

const randomId = (bytes) => Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (n) => n.toString(16).padStart(2, "0")).join("");
export const request = (path, body) => call(path, body, saved.get("token"), (lost) => showTrouble(lost ? say("connection_lost") : null));

// A long line must not slow the chats, and only its front can come in.
const secondsBetweenPolls = () => (now.state?.step !== "wait" ? 10 : now.state.place ? Math.min(2 + now.state.place / 5, 9) : 1);

function addressFor(version) {
  const address = new URL(location.pathname + location.search, location.origin);
  if (version) address.searchParams.set("wording", version);
  else if (address.searchParams.has("wording")) address.searchParams.delete("wording");
  return address.href;
}

// People read the version under which they joined, since their labels name it.
function accept(next, isOwnStep = false) {
  if (next.wording && next.wording !== study.version && next.wording !== query.get("wording")) {
    now.busy = true;
    return location.replace(`${addressFor(next.wording)}#resume=${encodeURIComponent(saved.get("token"))}`);
  }
  if (next.step !== now.state?.step) {
    stopWatching?.();
    stopWatching = null;
  }
  const isSame = JSON.stringify(next) === JSON.stringify(now.state);
  if (!isSame) [now.previous, now.state] = [now.state, next];
  if (!stopWatching && saved.get("token") && (next.step === "wait" || next.step === "unavailable")) {
    const pace = { useSocket: !next.reason, seconds: secondsBetweenPolls };
    stopWatching = watch(saved.get("token"), () => request("state").catch(refused), accept, pace);
  }
  if (!isSame || isOwnStep) now.render();
}

// A newcomer must agree to the current version.
export function startOver() {
  stopWatching?.();
  now.state = now.previous = stopWatching = null;
  if (query.has("wording")) location.reload();
  else now.render();
}

export function refused(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status === 401) {
    saved.set("token", null);
    startOver();
  } else if (error.code in study.phrases) {
    showTrouble(say(error.code, { min: study.task.bot_turns?.min }));
  } else {
    showTrouble(/^en\b/i.test(study.language) ? error.message : say("refused"));
  }
}

// A step is remembered until the server has answered it, so that even a reload doesn't lose it.
export async function send(path, body) {
  if (now.busy) return false;
  now.busy = true;
  if (body) saved.set("unsent", { path, body });
  let next, refusal;
  try {
    next = await request(path, body);
  } catch (error) {
    refusal = error;
    if (error.status !== 401) next = await request("state").catch(() => null);
  }
  if (body) saved.set("unsent", null);
  now.busy = false;
  if (body || next?.ask !== now.state?.ask) now.given = new Map();
  now.correcting = null;
  if (next) accept(next, true);
  if (refusal) refused(refusal);
  return !refusal;
}

export async function join() {
  if (!saved.get("secret")) {
    saved.set("id", givenId ?? `anonymous-${randomId(6)}`);
    saved.set("secret", query.get("SESSION_ID") || randomId(16));
  }
  const who = { participant: saved.get("id"), secret: query.get("invitation") || saved.get("secret"), study: query.get("STUDY_ID") || undefined };
  const lesson = isChat && study.task.has_writing; // a partner must not wait while they read the instructions
  try {
    const joined = await request("join", { campaign: study.slug, ...who, consent: true, lesson, wording: study.version || undefined });
    saved.set("token", joined.token);
    accept(joined.state, true);
  } catch (error) {
    refused(error);
  }
}

export function decline() {
  request("decline", { campaign: study.slug, participant: givenId }).then((next) => accept(next, true), refused);
}

export function begin(render) {
  now.render = render;
  const resumeToken = new URLSearchParams(location.hash.slice(1)).get("resume");
  if (resumeToken) saved.set("token", resumeToken);
  if (resumeToken || query.has("wording")) history.replaceState(null, "", addressFor(null));
  // A tab left on an item that another has answered would overwrite that answer.
  saved.onChangeElsewhere(() => saved.get("token") && !saved.get("unsent") && send("state"));
  if (!saved.get("token")) return startOver();
  const { path = "state", body } = saved.get("unsent") ?? {};
  send(path, body);
}
