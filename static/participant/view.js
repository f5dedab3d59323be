// Showing a state. All text is set as text, never as markup.

export const $ = (id) => document.getElementById(id);

const SCREENS = ["consent", "instructions", "work", "notice", "done"];
const QUESTIONS = {
  sensible: ["Does the last reply make sense?", "No if it is confusing, illogical, off the subject or wrong."],
  specific: ["Is it specific to this conversation?", "No if it would fit dozens of other conversations."],
};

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

export function showWork({ turns, ask, question, step, caption, back, keep, skip, finish }) {
  showScreen("work");
  showTurns(turns, ask);
  $("caption").textContent = caption ?? "";
  $("typing").hidden = step !== "wait";
  $("question").hidden = step !== "label";
  $("composer").hidden = step === "label";
  $("send").disabled = $("message").readOnly = step !== "write";
  $("back").hidden = !back;
  $("back").textContent = question === "specific" ? "Back" : "Change my last answer";
  $("keep").hidden = !keep;
  $("skip").hidden = !skip;
  $("finish").hidden = !finish;
  if (step === "label") {
    [$("question-text").textContent, $("question-hint").textContent] = QUESTIONS[question];
    $("question").classList.toggle("second", question === "specific");
    if (!$("question").contains(document.activeElement)) $("question").focus({ preventScroll: true });
  } else if (step === "write") {
    $("message").focus({ preventScroll: true });
  }
  scrollTo(0, document.documentElement.scrollHeight);
}
