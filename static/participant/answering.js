// Answering, correcting, skipping and chatting, by hand or by key.

import { $, isChat, isolated, say } from "./screens.js";
import { now, refused, request, send } from "./session.js";
import { showWork, wordsFor } from "./view.js";

const DOUBLE_TAP_MS = 300;

const nextQuestion = () =>
  (now.correcting ?? now.state).questions?.find(({ name, only_if }) => !now.given.has(name) && (!only_if || now.given.get(only_if)));
const isInOwnChat = ({ aside, step, test }) => isChat && !aside && !test && step !== "rate";

// What the other side said. A live chat opens with a fixed greeting, which is no reply.
export function repliesIn({ turns, sides, aside, as_bot }) {
  const shown = [...turns.slice(isChat && !aside ? 1 : 0), ...(sides?.left ?? []), ...(sides?.right ?? [])];
  return shown.filter(({ speaker }) => speaker === (as_bot ? "user" : "bot"));
}

function describe({ questions, answers }) {
  const asked = questions.filter(({ name, only_if }) => name in answers && (!only_if || answers[only_if]));
  const word = (answer) => (typeof answer === "boolean" ? say(answer ? "answer_yes" : "answer_no").toLowerCase() : isolated(`${wordsFor(answer)}`));
  return asked.map(({ name }) => word(answers[name])).reduce((first, second) => say("answer_after_answer", { first, second }));
}

export function showCorrection() {
  const caption = say("last_answer", { answers: describe(now.correcting) });
  showWork({ ...now.correcting, question: nextQuestion(), caption, keep: true, back: now.given.size > 0, isFirst: !now.given.size });
}

function captionOf({ test, aside, turns, as_bot }) {
  if (test) return test.allowed_wrong ? say("test_allowance", { count: test.allowed_wrong }) : say("test_no_allowance");
  const passed = now.previous?.step === "feedback" && say("test_passed");
  if (as_bot) return [passed, say(isChat ? "answer_partner" : "write_reply")].filter(Boolean).join(" ");
  const what = aside ? say("aside") : isChat && turns.length === 1 && say("new_chat");
  return [passed, what].filter(Boolean).join(" ");
}

export function showStep() {
  const { state, given } = now;
  const isWaiting = state.step === "wait";
  showWork({
    ...state,
    question: !state.feedback && nextQuestion(),
    isFirst: !given.size,
    caption: captionOf(state),
    back: !isWaiting && (given.size > 0 || (state.can_correct && !state.test && !state.as_bot)),
    skip: !isWaiting && !state.can_finish && !state.test && !(isChat && state.as_bot) && (isInOwnChat(state) ? "leave_chat" : "skip"),
    finish: state.can_finish,
    report: !isWaiting && !state.test && repliesIn(state).length > 0,
  });
}

function answer(value) {
  if (now.busy) return;
  now.given.set(nextQuestion().name, value);
  if (nextQuestion()) now.render();
  else send("labels", { turn: (now.correcting ?? now.state).ask, answers: Object.fromEntries(now.given) });
}

async function goBack() {
  if (now.busy) return;
  if (now.given.size) {
    now.given.delete([...now.given.keys()].at(-1));
  } else {
    now.busy = true;
    now.correcting = await request("last-answer").catch(refused);
    now.busy = false;
  }
  now.render();
}

function keepAnswer() {
  now.correcting = null;
  now.given = new Map();
  now.render();
}

function skip() {
  const { state } = now;
  const isShort = isInOwnChat(state) && state.progress.labelled < state.progress.min;
  if (isShort && !confirm(say("leave_chat_warning"))) return;
  send("skip", { turn: state.ask ?? state.turns.at(-1).id });
}

let pasted = false;

async function write(event) {
  event.preventDefault();
  const { state } = now;
  const text = $("message").value.trim();
  if (!text || now.busy || state.step !== "write") return;
  $("message").value = "";
  const unsent = { id: "unsent", speaker: state.as_bot ? "bot" : "user", text };
  showWork({ step: "wait", as_bot: state.as_bot, caption: state.as_bot ? captionOf(state) : "", turns: [...state.turns, unsent] });
  if (await send("messages", { after: state.turns.at(-1).id, text, pasted })) pasted = false;
  else $("message").value = text;
}

// A layout with no Latin letters, or with digits only on Shift, goes by where the key is.
function keyOf({ key, code }) {
  const byPlace = code.startsWith("Digit") || (code.startsWith("Key") && !/^[ -~]$/.test(key));
  return (byPlace ? code.at(-1) : key).toLowerCase();
}

function shortcut(event) {
  if ($("work").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea") || $("question").hidden || document.querySelector("dialog[open]")) return;
  const key = keyOf(event);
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

$("answers").onclick = once((event) => {
  const button = event.target.closest("button");
  if (button) answer(JSON.parse(button.value));
});
$("written").onsubmit = (event) => {
  event.preventDefault();
  answer($("words").value.trim());
};
$("next").onclick = once(() => send("next", { turn: now.state.ask }));
$("back").onclick = $("done-back").onclick = goBack;
$("keep").onclick = keepAnswer;
$("skip").onclick = once(skip);
$("finish").onclick = () => send("finish", {});
$("composer").onsubmit = write;
$("message").oninput = ({ inputType, target }) => {
  pasted = Boolean(target.value) && (pasted || /^insertFrom(Paste|Drop)/.test(inputType));
};
$("message").onkeydown = $("words").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!event.repeat) event.target.form.requestSubmit();
};
addEventListener("keydown", shortcut);
