// Shows how the chosen files would be read, and lets each column be given a meaning. Each select is a field of the
// form, so the preview and the import are sent the same mapping.

import { api } from "./api.js";

const part = (name) => document.getElementById(`reading-${name}`);
const make = (tag, textContent = "", more = {}) => Object.assign(document.createElement(tag), { textContent, ...more });
const files = document.getElementById("label-files");
const reading = document.getElementById("reading");
const WORDS = { answer: "a further answer", ignore: "not read" };
const wordFor = (meaning) => WORDS[meaning] ?? meaning;
let selects = [];
let shownHeader;
let typing;
let latest = 0;

function choose(select, meaning) {
  select.selectedIndex = [...select.options].findIndex((option) => option.dataset.meaning === meaning);
  // A select with no name is not sent.
  if (meaning === select.column.unmapped) select.removeAttribute("name");
  else select.name = meaning === "ignore" ? "ignore" : "column";
}

function columnField(column, meanings, place) {
  const select = make("select", "", { column, id: `column-${place}`, disabled: !column.name });
  for (const meaning of new Set([column.unmapped, "ignore", ...meanings])) {
    const value = meaning === "ignore" ? column.name : `${meaning}=${column.name}`;
    select.appendChild(make("option", wordFor(meaning), { value })).dataset.meaning = meaning;
  }
  choose(select, column.meaning);
  select.addEventListener("change", () => choose(select, select.selectedOptions[0].dataset.meaning));
  const field = make("div", "", { className: "stack tight" });
  const label = make("label", column.name || "No name", { htmlFor: select.id });
  field.append(label, select, make("small", column.examples.join(" · ") || "Empty"));
  return field;
}

function showTable(table, meanings) {
  part("table").hidden = !table;
  const header = JSON.stringify(table?.columns.map((column) => column.name));
  // Made anew only for another header, so that a select keeps the focus.
  if (header !== shownHeader) {
    part("columns").replaceChildren(...(table?.columns ?? []).map((each, place) => columnField(each, meanings, place)));
    selects = [...part("columns").querySelectorAll("select")];
    shownHeader = header;
  }
  if (!table) return;
  part("header").textContent = `The header is on line ${table.header_line} of ${table.file}. Say what each column means.`;
  selects.forEach((select, place) => (select.column = table.columns[place]));
  const guesses = table.columns.filter((column) => column.suggestion);
  part("suggested").hidden = !guesses.length;
  const list = guesses.map((column) => `${column.name} → ${wordFor(column.suggestion)}`).join(", ");
  part("suggested").firstElementChild.textContent = `Suggested: ${list}`;
}

function labelRow({ bot, conversation, context, reply, rival, rater, answers }) {
  const said = Object.entries(answers).map(([name, answer]) => {
    return `${name}: ${answer === true ? "yes" : answer === false ? "no" : answer}`;
  });
  const bots = rival ? `${bot} against ${rival}` : bot;
  const cells = [bots, conversation, context, reply ?? "(the whole chat)", rater ?? "(unknown)", said.join(", ")];
  const row = make("tr");
  row.append(...cells.map((text) => make("td", text)));
  return row;
}

function showResult({ error, counts, bots, rows }) {
  // A second line is advice on the command's flags, which the selects stand for here.
  Object.assign(part("error"), { hidden: !error, textContent: error?.split("\n")[0] });
  part("result").hidden = !counts;
  if (!counts) return;
  for (const figure of reading.querySelectorAll("[data-count]")) {
    figure.textContent = counts[figure.dataset.count].toLocaleString("en");
  }
  part("bots").replaceChildren(...bots.map((name) => make("span", name, { className: "chip" })));
  part("rows").hidden = !rows.length;
  part("rows").querySelector("tbody").replaceChildren(...rows.map(labelRow));
}

async function refresh() {
  const mine = ++latest;
  reading.hidden = !files.files.length;
  if (reading.hidden) return;
  reading.ariaBusy = "true";
  part("status").textContent = "Reading…";
  const preview = await api("POST", "/api/v1/import-preview/", new FormData(files.form)).catch((error) => {
    return { error: error.message };
  });
  if (mine !== latest) return;
  // A refused mapping keeps its selects, to be put right, and so does a fault that hides the header.
  if (preview.table || preview.counts) showTable(preview.table, preview.meanings);
  showResult(preview);
  reading.ariaBusy = "false";
  part("status").textContent = "";
}

files.addEventListener("change", () => {
  showTable(null);
  showResult({});
  files.form.querySelector(".outcome")?.remove();
  files.form.elements.bot.value = "";
  refresh();
});
part("columns").addEventListener("change", refresh);
// Not on leaving the field, which would move the Import button from under a click.
files.form.elements.bot.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refresh, 400);
});
part("suggested").lastElementChild.addEventListener("click", () => {
  for (const select of selects.filter((each) => each.column.suggestion)) choose(select, select.column.suggestion);
  selects.find((select) => !select.disabled).focus();
  refresh();
});
