// The campaign form's planning panel. The API does every sum and writes the advice.

import { api } from "./api.js";

const PROTOCOLS = { chat: "chat", contexts: "contexts", recorded: "recorded", "second-opinion": "recorded" };
const PLOT = { left: 42, top: 10, width: 330, height: 195 };
const panel = document.getElementById("plan");
const { form } = panel;
const [advice, result, used, notes] = ["advice", "result", "used", "notes"].map((id) => document.getElementById(`plan-${id}`));
const field = (name) => form.querySelector(`[name="${name}"]:enabled`);
const number = (value, places = 0) => Number(value).toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
let lastAsked = null;

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "line", "polyline", "text"].includes(tag);
  const element = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

function question() {
  const asked = {
    protocol: PROTOCOLS[form.querySelector("[data-mode]:checked").dataset.mode],
    bots: Math.max(2, form.querySelectorAll("#bots [name=kind]:enabled").length),
    onboarding: field("onboarding")?.checked,
    gold: field("gold")?.checked,
  };
  if (asked.protocol === "chat") asked.turns = (Number(field("bot_turns.min")?.value) + Number(field("bot_turns.max")?.value)) / 2 || undefined;
  for (const input of panel.querySelectorAll("[data-plan]:enabled")) {
    if (input.value.trim()) asked[input.dataset.plan] = input.value.trim();
  }
  return asked;
}

async function ask() {
  const asked = question();
  if (!asked.protocol) return;
  const mine = (lastAsked = JSON.stringify(asked));
  result.inert = true; // the plan on show is for another question
  const plan = await api("POST", "/api/v1/plan/", asked).catch((error) => error);
  if (mine !== lastAsked) return;
  result.inert = false;
  used.textContent = "";
  result.hidden = plan instanceof Error;
  if (result.hidden) advice.replaceChildren(make("p", { class: "error", role: "alert" }, plan.message));
  else show(plan);
}

function show(plan) {
  const isRefusal = (place) => place && !plan.recommended;
  advice.replaceChildren(...plan.advice.map((text, place) => make("p", isRefusal(place) ? { class: "banner" } : {}, text)));
  notes.replaceChildren(...plan.notes.map((text) => make("p", {}, text)));
  const columns = [plan.protocol === "contexts" ? "Contexts" : "Chats a bot", "Labels", "People", "Hours", plan.asked.currency, "Fewest raters"];
  const heads = ["Design", ...columns, make("span", { class: "unseen" }, "Choice")];
  result.querySelector("thead tr").replaceChildren(...heads.map((head) => make("th", { scope: "col" }, head)));
  result.querySelector("tbody").replaceChildren(...plan.designs.map((design) => rowOf(plan, design, columns)));
  result.querySelector("figure").hidden = !plan.curve_labels;
  if (plan.curve_labels) result.querySelector("figure svg").replaceChildren(...chart(plan));
}

function rowOf(plan, design, columns) {
  const isOwn = design.protocol === plan.protocol;
  const key = isOwn && make("svg", { class: "key", viewBox: "0 0 24 8", "aria-hidden": true }, make("polyline", { class: design.key, points: "0,4 24,4" }));
  const chip = design.key === plan.recommended && make("span", { class: "chip yes" }, "Recommended");
  const head = make("th", { scope: "row" }, key, design.title, chip, design.size && design.remark && make("small", {}, design.remark));
  if (!design.size) return make("tr", {}, head, make("td", { colspan: columns.length + 1 }, design.remark));
  const amount = ({ expected, most }, places) => [number(expected, places), most !== expected && make("small", {}, `at most ${number(most, places)}`)];
  const figures = [
    [number(design.size), !isOwn && make("small", {}, "live chats a bot")],
    amount(design.labels),
    amount(design.participants),
    amount(design.hours, 1),
    amount(design.money, 2),
    [design.fewest_raters && number(design.fewest_raters)],
  ];
  const button = isOwn && !design.obstacle && make("button", { type: "button", class: "quiet", "aria-label": `Use this design: ${design.title}` }, "Use this design");
  if (button) button.onclick = () => use(design);
  const cells = figures.map((parts, place) => make("td", { "data-label": columns[place] }, ...parts));
  return make("tr", {}, head, ...cells, make("td", {}, button));
}

function chart(plan) {
  const most = plan.curve_labels;
  const x = (labels) => PLOT.left + (PLOT.width * labels) / most;
  const y = (power) => PLOT.top + PLOT.height * (1 - power);
  const level = (power, kind = "") => make("line", { class: kind, x1: x(0), x2: x(most), y1: y(power), y2: y(power) });
  const axes = [0, 0.25, 0.5, 0.75, 1].flatMap((part) => [
    level(part),
    make("text", { x: x(0) - 6, y: y(part), "text-anchor": "end" }, `${100 * part}%`),
    make("text", { x: x(part * most), y: y(0) + 15, "text-anchor": "middle" }, number(part * most)),
  ]);
  const curves = plan.designs
    .filter((design) => design.protocol === plan.protocol)
    .map((design) => make("polyline", { class: design.key, points: design.curve.map((point) => `${x(point.labels)},${y(point.power)}`).join(" ") }));
  // An inner svg cuts the curves off at the end of the axis.
  return [...axes, level(plan.power, "goal"), make("svg", { width: x(most), height: y(0) }, ...curves)];
}

function use(design) {
  const { stop_early: stop, ...settings } = design.settings;
  for (const [name, value] of Object.entries({ ...settings, "stop_early.decided": stop.decided })) {
    const input = field(name);
    input[input.type === "checkbox" ? "checked" : "value"] = value;
  }
  used.textContent = `The fields below now hold this design: ${design.title}.`;
  used.scrollIntoView({ block: "nearest" });
}

// Once there is a plan, it follows the form, so that it never describes another study.
function follow() {
  if (lastAsked && lastAsked !== JSON.stringify(question())) ask();
}

document.getElementById("plan-run").onclick = ask;
for (const event of ["change", "click"]) form.addEventListener(event, () => setTimeout(follow));
panel.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("input, select")) return;
  event.preventDefault(); // it would create the campaign
  ask();
});
