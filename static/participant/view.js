// Showing a state. All text is set as text, never as markup.

export const $ = (id) => document.getElementById(id);

const SCREENS = ["consent", "instructions", "work", "notice", "done"];

export function showScreen(name) {
  const isNew = $(name).hidden;
  for (const screen of SCREENS) $(screen).hidden = screen !== name;
  $("help").hidden = name !== "work";
  if (isNew && name !== "work") {
    $(name).querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

export function showTrouble(text) {
  $("trouble").hidden = !text;
  $("trouble").textContent = text ?? "";
}

export function showNotice(title, text) {
  $("notice-title").textContent = title;
  $("notice-text").textContent = text;
  $("progress-text").textContent = "";
  showScreen("notice");
}

export function showDone(state) {
  $("done-text").textContent = state.message;
  $("code").textContent = state.code;
  $("comment").value ||= state.comment;
  $("done-back").hidden = !state.can_correct;
  $("progress").value = $("progress").max;
  $("progress-text").textContent = "";
  showScreen("done");
}

export function showProgress({ done, total, labelled, min }) {
  const isChat = min !== undefined;
  const bar = $("progress");
  bar.hidden = false;
  bar.max = total;
  bar.value = done + (isChat ? Math.min(labelled / min, 0.95) : 0);
  const place = `${Math.min(done + 1, total)} of ${total}`;
  const replies = labelled < min ? `${labelled}/${min} replies` : `${labelled} replies`;
  $("progress-text").textContent = isChat ? `Chat ${place} · ${replies}` : place;
}

function bubble(turn) {
  const element = document.createElement("p");
  const speaker = document.createElement("span");
  const text = document.createElement("bdi");
  speaker.className = "unseen";
  speaker.textContent = turn.speaker === "bot" ? "Chatbot: " : "Person: ";
  text.textContent = turn.text.trim() ? turn.text : "(an empty message)";
  element.className = `bubble ${turn.speaker}${turn.text.trim() ? "" : " blank"}`;
  element.dataset.id = turn.id;
  element.append(speaker, text);
  return element;
}

// Bubbles that are already there stay, so that a screen reader reads out only what is new.
function showTurns(turns, ask) {
  const log = $("turns");
  const same = turns.findIndex((turn, at) => log.children[at]?.dataset.id !== String(turn.id));
  const kept = same < 0 ? turns.length : same;
  while (log.children.length > kept) log.lastChild.remove();
  log.append(...turns.slice(kept).map(bubble));
  for (const element of log.children) element.classList.toggle("asked", element.dataset.id === String(ask));
}

// Each answer, with its words and its key.
function answersTo({ type, min, max, options }) {
  if (type === "yes_no") return [[true, "Yes", "y"], [false, "No", "n"]];
  if (type === "choice") return options.map((option, at) => [option, option, at < 9 ? `${at + 1}` : null]);
  const steps = type === "scale" ? Array.from({ length: max - min + 1 }, (_, at) => min + at) : [];
  return steps.map((step) => [step, `${step}`, min >= 0 && max <= 9 ? `${step}` : null]);
}

function answerButton([value, words, key]) {
  const button = Object.assign(document.createElement("button"), { type: "button", value: JSON.stringify(value) });
  if (typeof value === "boolean") button.id = words.toLowerCase();
  button.append(words);
  if (key) {
    button.dataset.key = key;
    button.setAttribute("aria-keyshortcuts", key.toUpperCase());
  }
  if (key && key !== words) {
    button.appendChild(Object.assign(document.createElement("kbd"), { textContent: key.toUpperCase() })).ariaHidden = "true";
  }
  return button;
}

function showQuestion(question, isFirst) {
  $("question-text").textContent = question.text;
  $("question-hint").textContent = question.hint ?? "";
  $("question").classList.toggle("second", !isFirst);
  $("answers").className = `answers ${question.type}`;
  $("answers").replaceChildren(...answersTo(question).map(answerButton));
  $("ends").hidden = !question.low && !question.high;
  [$("low").textContent, $("high").textContent] = [question.low ?? "", question.high ?? ""];
  $("written").hidden = question.type !== "text";
  $("words").value = "";
  $(question.type === "text" ? "words" : "question").focus({ preventScroll: true });
}

export function showWork({ turns, ask, question, isFirst, step, caption, back, keep, skip, finish }) {
  showScreen("work");
  showTurns(turns, step === "label" ? ask : null);
  $("caption").textContent = caption ?? "";
  $("typing").hidden = step !== "wait";
  $("question").hidden = !question;
  $("composer").hidden = Boolean(question);
  $("send").disabled = $("message").readOnly = step !== "write";
  $("back").hidden = !back;
  $("back").textContent = isFirst ? "Change my last answer" : "Back";
  $("keep").hidden = !keep;
  $("skip").hidden = !skip;
  $("skip").textContent = step === "rate" ? "Skip" : $("skip").dataset.words;
  $("finish").hidden = !finish;
  if (question) showQuestion(question, isFirst);
  else if (step === "write") $("message").focus({ preventScroll: true });
  scrollTo(0, document.documentElement.scrollHeight);
}
