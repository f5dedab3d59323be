// Shows only the fields that apply. Hidden ones are disabled too, so that they are neither checked nor sent.

const form = document.getElementById("new-campaign");

function showWhatApplies() {
  const mode = form.querySelector("[data-mode]:checked").dataset.mode;
  for (const part of form.querySelectorAll("[data-modes]")) {
    part.hidden = part.disabled = !part.dataset.modes.split(" ").includes(mode);
  }
  const compares = form.elements.compare_with?.matches(":enabled") && Boolean(form.elements.compare_with.value);
  form.elements.contexts.required = !compares;
  if (!compares) document.getElementById("recheck")?.setAttribute("hidden", "");
  for (const part of form.querySelectorAll("[data-kind]")) {
    part.hidden = part.disabled = part.closest(".entry").querySelector("[name=kind], [name=type]").value !== part.dataset.kind;
  }
}

function add(thing) {
  const entry = document.getElementById(`${thing}-template`).content.firstElementChild.cloneNode(true);
  entry.querySelector("[data-remove]").onclick = () => entry.remove();
  document.getElementById(`${thing}s`).append(entry);
  showWhatApplies();
  return entry;
}

if (form) {
  for (const thing of ["bot", "question"]) {
    document.getElementById(`add-${thing}`).onclick = () => add(thing).querySelector("input").focus();
  }
  form.addEventListener("change", showWhatApplies);
  addEventListener("pageshow", showWhatApplies);
  add("bot");
}
