// The work screen: a conversation, and what is asked about it.

import { element } from "./phrases.js";
import { $, isChat, say, showScreen, study } from "./screens.js";

function setProgress(value, max, text) {
  Object.assign($("progress"), { hidden: false, max, value });
  $("progress-text").textContent = text;
}

export function showProgress({ done, total, labelled, min }) {
  const place = { number: Math.min(done + 1, total), total };
  if (min === undefined) return setProgress(done, total, say("item_progress", place));
  const replies = labelled < min ? say("replies_needed", { done: labelled, count: min }) : say("replies_done", { count: labelled });
  setProgress(done + Math.min(labelled / min, 0.95), total, `${say("chat_progress", place)} · ${replies}`);
}

export function showTestProgress({ done, total, attempt }, isAnswered) {
  const text = say(attempt === 1 ? "test_progress" : "test_second_progress", { number: done + 1, total });
  setProgress(done + Number(isAnswered), total, text);
}

// Whoever writes the bot's side sees it as their own.
export function bubble({ id, speaker, text }, asBot = false) {
  const [own, other] = asBot ? ["speaker_you", "speaker_person"] : ["speaker_person", "speaker_bot"];
  const isOwn = (speaker === "bot") === asBot;
  const name = element("span", { className: "unseen" }, `${say(isOwn ? own : other)} `);
  const className = `bubble ${isOwn ? "user" : "bot"}${text.trim() ? "" : " blank"}`;
  const made = element("p", { className }, name, element("bdi", {}, text.trim() ? text : say("empty_message")));
  made.dataset.id = id;
  return made;
}

// Bubbles that are already there stay, so that a screen reader reads out only what is new.
function showTurns(turns, ask, asBot) {
  const log = $("turns");
  if (log.classList.contains("as-bot") !== asBot) log.replaceChildren();
  log.classList.toggle("as-bot", asBot);
  const same = turns.findIndex((turn, at) => log.children[at]?.dataset.id !== String(turn.id));
  const kept = same < 0 ? turns.length : same;
  while (log.children.length > kept) log.lastChild.remove();
  log.append(...turns.slice(kept).map((turn) => bubble(turn, asBot)));
  for (const each of log.children) each.classList.toggle("asked", each.dataset.id === String(ask));
}

function showSides(sides) {
  $("sides").hidden = !sides;
  $("sides").classList.toggle("chats", sides?.left.length > 1);
  for (const side of ["left", "right"]) $(side).replaceChildren(...(sides?.[side] ?? []).map((turn) => bubble(turn)));
}

export const wordsFor = (option) => (study.task.has_pairs ? say(`better_${option}`) : option);

// Each answer, with its words and its key.
function answersTo({ type, min, max, options }) {
  if (type === "yes_no") return [[true, say("answer_yes"), "y"], [false, say("answer_no"), "n"]];
  if (type === "choice") return options.map((option, at) => [option, wordsFor(option), at < 9 ? `${at + 1}` : null]);
  const steps = type === "scale" ? Array.from({ length: max - min + 1 }, (_, at) => min + at) : [];
  return steps.map((step) => [step, `${step}`, min >= 0 && max <= 9 ? `${step}` : null]);
}

function answerButton([value, words, key]) {
  const button = element("button", { type: "button", value: JSON.stringify(value) }, element("bdi", {}, words));
  if (typeof value === "boolean") button.id = value ? "yes" : "no";
  if (key) {
    button.dataset.key = key;
    button.setAttribute("aria-keyshortcuts", key.toUpperCase());
  }
  if (key && key !== words) button.append(element("kbd", { ariaHidden: "true" }, key.toUpperCase()));
  return button;
}

function showQuestion(asked, isFirst) {
  const question = study.questions.find(({ name }) => name === asked.name) ?? asked;
  $("question-text").textContent = question.text;
  $("question-hint").textContent = question.hint ?? "";
  $("question").classList.toggle("second", !isFirst);
  $("answers").className = `answers ${study.task.has_pairs ? "pair" : question.type}`;
  $("answers").replaceChildren(...answersTo(question).map(answerButton));
  $("ends").hidden = !question.low && !question.high;
  [$("low").textContent, $("high").textContent] = [question.low ?? "", question.high ?? ""];
  $("written").hidden = question.type !== "text";
  $("words").value = "";
  $(question.type === "text" ? "words" : "question").focus({ preventScroll: true });
}

function showFeedback({ right, answers, explanation }) {
  const named = answers.sensible ? ["sensible", "specific"].filter((name) => typeof answers[name] === "boolean") : ["sensible"];
  const chip = (name) => element("span", { className: `chip ${answers[name] ? "yes" : "no"}` }, say(`${answers[name] ? "is" : "not"}_${name}`));
  $("verdict").classList.toggle("wrong", !right);
  $("verdict-title").textContent = say(right ? "test_right" : "test_wrong");
  $("right-answers").replaceChildren(...named.map(chip));
  $("explanation").textContent = explanation ?? "";
  $("next").focus({ preventScroll: true });
}

export function showWork({ turns, sides, as_bot = false, ask, question, feedback, isFirst, step, caption, back, keep, skip, finish, report }) {
  showScreen("work");
  showTurns(turns, step === "rate" ? null : ask, as_bot);
  showSides(sides);
  $("typing-text").textContent = say(as_bot ? "partner_typing" : "typing");
  $("caption").textContent = caption ?? "";
  $("typing").hidden = step !== "wait" || !isChat;
  $("report").hidden = !report;
  $("question").hidden = !question;
  $("verdict").hidden = !feedback;
  $("composer").hidden = Boolean(question || feedback);
  $("send").disabled = $("message").readOnly = step !== "write";
  $("back").hidden = !back;
  $("back").textContent = say(isFirst ? "change_answer" : "back");
  $("keep").hidden = !keep;
  $("skip").hidden = !skip;
  if (skip) $("skip").textContent = say(skip);
  $("finish").hidden = !finish;
  if (question) showQuestion(question, isFirst);
  else if (feedback) showFeedback(feedback);
  else if (step === "write") $("message").focus({ preventScroll: true });
  scrollTo(0, sides?.left.length > 1 ? 0 : document.documentElement.scrollHeight); // whole chats are read from the top
}
