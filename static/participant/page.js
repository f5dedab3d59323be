// The participant's page: it shows one state, and posts one step.

import { Refusal, call, memory, watch } from "./connection.js";
import { $, showDone, showNotice, showProgress, showScreen, showTrouble, showWork } from "./view.js";

const ID_PARAMETERS = ["participant", "PROLIFIC_PID", "participantId"];
const DOUBLE_TAP_MS = 300;
const CONNECTION_LOST = "We can't reach the site, and will keep trying. Keep this page open: your answer is not lost.";

const campaign = $("study").dataset.campaign;
const query = new URLSearchParams(location.search);
const givenId = ID_PARAMETERS.map((name) => query.get(name)).find(Boolean);
const saved = memory(`turnmark:${campaign}:${givenId ?? ""}`);

let state; // the server's latest
let given = new Map(); // the answers so far about this turn or conversation
let correcting = null; // the last answer, while it is being changed
let busy = false;
let stopWatching = null;

const randomId = (bytes) => Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (n) => n.toString(16).padStart(2, "0")).join("");
const isChat = () => state.progress?.min !== undefined;
const request = (path, body) => call(path, body, saved.get("token"), (lost) => showTrouble(lost ? CONNECTION_LOST : null));

function render() {
  if (state.progress) showProgress(state.progress);
  if (correcting) {
    const caption = `Your last answer was: ${describe(correcting)}.`;
    return showWork({ ...correcting, question: nextQuestion(), caption, keep: true, back: given.size > 0, isFirst: !given.size });
  }
  if (state.step === "done") return showDone(state);
  if (state.step === "unavailable") return showNotice("There is no work for you just now", state.message);
  if (!saved.get("instructed")) return showScreen("instructions");
  if (state.reason) return showNotice(state.reason === "queue" ? "You are in line" : "One moment", state.message);
  const isNewChat = isChat() && state.turns.length === 1;
  showWork({
    ...state,
    question: nextQuestion(),
    isFirst: !given.size,
    caption: isNewChat ? "A new chat. Say anything you like." : null,
    back: state.step !== "wait" && (given.size > 0 || state.can_correct),
    skip: state.step !== "wait" && !state.can_finish,
    finish: state.can_finish,
  });
}

const nextQuestion = () => (correcting ?? state).questions?.find(({ name, only_if }) => !given.has(name) && (!only_if || given.get(only_if)));

function describe({ questions, answers }) {
  const asked = questions.filter(({ name, only_if }) => name in answers && (!only_if || answers[only_if]));
  return asked.map(({ name }) => (typeof answers[name] === "boolean" ? (answers[name] ? "yes" : "no") : answers[name])).join(", then ");
}

// A long line must not slow the chats, and only its front can come in.
const secondsBetweenPolls = () => (state?.step !== "wait" ? 10 : state.place ? Math.min(2 + state.place / 5, 9) : 1);

function accept(next) {
  if (next.step !== state?.step) {
    stopWatching?.();
    stopWatching = null;
  }
  const isSame = JSON.stringify(next) === JSON.stringify(state);
  state = next;
  if (!stopWatching && (state.step === "wait" || state.step === "unavailable")) {
    const pace = { useSocket: !state.reason, seconds: secondsBetweenPolls };
    stopWatching = watch(saved.get("token"), () => request("state").catch(refused), accept, pace);
  }
  if (!isSame) render();
}

function refused(error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status === 401) {
    saved.set("token", null);
    stopWatching?.();
    state = stopWatching = null;
    showScreen("consent");
  } else {
    showTrouble(error.message);
  }
}

// A step is remembered until the server has answered it, so that even a reload doesn't lose it.
async function send(path, body) {
  if (busy) return false;
  busy = true;
  if (body) saved.set("unsent", { path, body });
  let next, refusal;
  try {
    next = await request(path, body);
  } catch (error) {
    refusal = error;
    if (error.status !== 401) next = await request("state").catch(() => null);
  }
  if (body) saved.set("unsent", null);
  busy = false;
  if (body || next?.ask !== state?.ask) given = new Map();
  correcting = null;
  if (next) {
    accept(next);
    render();
  }
  if (refusal) refused(refusal);
  return !refusal;
}

async function join() {
  if (!saved.get("secret")) {
    saved.set("id", givenId ?? `anonymous-${randomId(6)}`);
    saved.set("secret", query.get("SESSION_ID") || randomId(16));
  }
  try {
    const joined = await request("join", { campaign, participant: saved.get("id"), secret: saved.get("secret"), consent: true });
    saved.set("token", joined.token);
    accept(joined.state);
    render();
  } catch (error) {
    refused(error);
  }
}

function answer(value) {
  if (busy) return;
  given.set(nextQuestion().name, value);
  if (nextQuestion()) render();
  else send("labels", { turn: (correcting ?? state).ask, answers: Object.fromEntries(given) });
}

async function goBack() {
  if (busy) return;
  if (given.size) {
    given.delete([...given.keys()].at(-1));
  } else {
    busy = true;
    correcting = await request("last-answer").catch(refused);
    busy = false;
  }
  render();
}

function keepAnswer() {
  correcting = null;
  given = new Map();
  render();
}

function skip() {
  const isShort = isChat() && state.step !== "rate" && state.progress.labelled < state.progress.min;
  if (isShort && !confirm("Leave this chat? It won't count as one of your chats.")) return;
  send("skip", { turn: state.ask ?? state.turns.at(-1).id });
}

async function write(event) {
  event.preventDefault();
  const text = $("message").value.trim();
  if (!text || busy || state.step !== "write") return;
  $("message").value = "";
  showWork({ step: "wait", turns: [...state.turns, { id: "unsent", speaker: "user", text }] });
  if (!(await send("messages", { after: state.turns.at(-1).id, text }))) $("message").value = text;
}

function shortcut(event) {
  if ($("work").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea") || $("question").hidden) return;
  const key = event.key.toLowerCase();
  const button = [...$("answers").children].find((each) => each.dataset.key === key) ?? $({ b: "back", s: "skip", escape: "keep" }[key]);
  if (button && !button.hidden) {
    event.preventDefault();
    button.click();
  }
}

// The second half of a double click would answer the next question unread.
let lastTap = -Infinity;
const once = (action) => (event) => {
  const isSecondTap = event.pointerType === "touch" && event.timeStamp - lastTap < DOUBLE_TAP_MS;
  lastTap = event.timeStamp;
  if (event.detail <= 1 && !isSecondTap) action(event);
};

$("agree").onclick = join;
$("start").onclick = () => {
  saved.set("instructed", true);
  render();
};
$("help").onclick = () => showScreen("instructions");
$("answers").onclick = once((event) => {
  const button = event.target.closest("button");
  if (button) answer(JSON.parse(button.value));
});
$("written").onsubmit = (event) => {
  event.preventDefault();
  answer($("words").value.trim());
};
$("back").onclick = $("done-back").onclick = goBack;
$("keep").onclick = keepAnswer;
$("skip").onclick = once(skip);
$("finish").onclick = () => send("finish", {});
$("composer").onsubmit = write;
$("message").onkeydown = $("words").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) event.target.form.requestSubmit();
};
$("copy").onclick = async () => {
  getSelection().selectAllChildren($("code"));
  await (navigator.clipboard?.writeText(state.code) ?? document.execCommand("copy"));
  $("copy").textContent = "Copied";
};
$("feedback").onsubmit = async (event) => {
  event.preventDefault();
  if (await send("comment", { text: $("comment").value })) $("thanks").textContent = "Sent. Thank you.";
};
addEventListener("keydown", shortcut);
// A tab left on an item that another has answered would overwrite that answer.
saved.onChangeElsewhere(() => saved.get("token") && !saved.get("unsent") && send("state"));

const resumeToken = new URLSearchParams(location.hash.slice(1)).get("resume");
if (resumeToken) {
  saved.set("token", resumeToken);
  history.replaceState(null, "", location.pathname + location.search);
}
if (saved.get("token")) {
  const { path = "state", body } = saved.get("unsent") ?? {};
  send(path, body);
} else {
  showScreen("consent");
}
