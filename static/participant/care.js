// Reporting a reply, leaving early, and withdrawing.

import { repliesIn } from "./answering.js";
import { element } from "./phrases.js";
import { $, isChat, say, sayPay } from "./screens.js";
import { now, send } from "./session.js";
import { bubble } from "./view.js";

// A dialog stays open until its step has been taken, so that none is dropped while another is under way.
async function sendFrom(dialog, path, body) {
  if (now.busy) return false;
  const isTaken = await send(path, body);
  $(dialog).close();
  return isTaken;
}

// It is the last reply, unless a whole conversation or a pair is being judged: then they choose.
function openReport() {
  const replies = repliesIn(now.state);
  const offered = ["rate", "compare"].includes(now.state.step) ? replies : replies.slice(-1);
  const choice = (turn) => {
    const radio = { type: "radio", name: "turn", value: turn.id, checked: turn === offered.at(-1), hidden: offered.length === 1 };
    return element("label", {}, element("input", radio), bubble(turn, now.state.as_bot));
  };
  $("reported").replaceChildren(...offered.map(choice));
  $("reason").value = "";
  $("reporting").showModal();
}

async function report(leave) {
  const inHand = () => now.state.ask ?? now.state.turns.at(-1)?.id;
  const [asked, { aside }] = [inHand(), now.state];
  const turn = Number($("reported").querySelector(":checked").value);
  if (!(await sendFrom("reporting", "report", { turn, reason: $("reason").value.trim(), leave })) || leave) return;
  if ((!isChat || aside) && inHand() === asked) await send("skip", { turn: asked });
  now.render();
  $("caption").textContent = say("report_sent");
}

function openLeaving() {
  const { step, test } = now.state;
  $("leaving-pay").textContent = test || step === "lesson" ? say("leave_untested") : sayPay("part");
  $("leaving").showModal();
}

function openWithdrawal() {
  $("leaving").close();
  $("withdrawing").showModal();
}

$("report").onclick = openReport;
$("report-and-stay").onclick = () => report(false);
$("report-and-leave").onclick = () => report(true);
$("leave").onclick = $("notice-leave").onclick = openLeaving;
$("leave-now").onclick = () => sendFrom("leaving", "leave", {});
$("withdraw").onclick = $("done-withdraw").onclick = openWithdrawal;
$("withdraw-now").onclick = () => sendFrom("withdrawing", "withdraw", {});
