// Shows only the fields that apply. Hidden ones are disabled too, so that they are neither checked nor sent.

const form = document.getElementById("new-campaign");

function showWhatApplies() {
  const mode = form.querySelector("[data-mode]:checked").dataset.mode;
  for (const part of form.querySelectorAll("[data-modes]")) {
    part.hidden = part.disabled = !part.dataset.modes.split(" ").includes(mode);
  }
  for (const part of form.querySelectorAll("[data-kind]")) {
    part.hidden = part.disabled = part.closest(".bot-entry").querySelector("select[name=kind]").value !== part.dataset.kind;
  }
}

function addBot() {
  const entry = document.getElementById("bot-template").content.firstElementChild.cloneNode(true);
  entry.querySelector("[data-remove]").onclick = () => entry.remove();
  document.getElementById("bots").append(entry);
  showWhatApplies();
  return entry;
}

if (form) {
  document.getElementById("add-bot").onclick = () => addBot().querySelector("input").focus();
  form.addEventListener("change", showWhatApplies);
  addEventListener("pageshow", showWhatApplies);
  addBot();
}
