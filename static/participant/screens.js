// The page's words, and which screen is showing. All text is set as text, never as markup.

import { element, speaker } from "./phrases.js";

export const $ = (id) => document.getElementById(id);

export const study = JSON.parse($("study").textContent);
export const isChat = "chats" in study.task;
export const { parts, isolated, terms } = speaker(study);
export const say = (key, values) => parts(study.phrases[key], values).join("");
export const sayPay = (outcome) => say(study.task.pay || outcome === "none" ? `pay_${outcome}` : `pay_${outcome}_no_amount`);

const SCREENS = ["consent", "instructions", "work", "notice", "done"];

export function showScreen(name) {
  const isNew = $(name).hidden;
  for (const screen of SCREENS) $(screen).hidden = screen !== name;
  $("help").hidden = name !== "work";
  $("leave").hidden = name !== "work" && name !== "instructions";
  if (name === "consent") hideProgress();
  if (isNew && name !== "work") {
    $(name).querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

export function hideProgress() {
  $("progress").hidden = true;
  $("progress-text").textContent = "";
}

export function showTrouble(text) {
  $("trouble").hidden = !text;
  $("trouble").textContent = text ?? "";
}

export function showNotice(title, text, canLeave = false) {
  $("notice-title").textContent = say(title);
  $("notice-text").textContent = text;
  $("way-out").hidden = !canLeave;
  $("progress-text").textContent = "";
  showScreen("notice");
}

export function showInstructions({ step, attempt }) {
  const isLesson = step === "lesson";
  $("again").hidden = !isLesson || attempt === 1;
  $("test-next").hidden = !isLesson || !study.task.has_test;
  if (isLesson) hideProgress();
  showScreen("instructions");
}

export function fillIn() {
  $("terms").append(...terms(study.terms));
  const keys = Object.entries({ yes: "Y", no: "N", back: "B", skip: "S", enter: "Enter", tab: "Tab", one: "1", two: "2", three: "3" });
  const caps = Object.fromEntries(keys.map(([name, key]) => [name, element("kbd", {}, key)]));
  $("keys").append(...parts(study.phrases[isChat ? "keys_chats" : study.task.has_pairs ? "keys_pairs" : "keys_items"], caps));
  $("notice-pay").textContent = sayPay("part");
  if (isChat) {
    const { min, max } = study.task.bot_turns;
    $("how-to-chat").textContent = `${say("how_to_chat")} ${say("chat_shortest", { count: min })} ${say("chat_longest", { count: max })}`;
  }
}
