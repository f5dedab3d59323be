// Keeps the dashboard current.

const SECONDS = 2;
const live = document.getElementById("live");
let shown;

async function refresh() {
  if (!document.hidden && !live.querySelector(":focus-visible")) {
    const response = await fetch(live.dataset.source, { redirect: "error" }).catch(() => null);
    const html = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("stale").hidden = html !== null;
    if (html !== null && html !== shown) live.innerHTML = shown = html; // rendered, and escaped, by the server
  }
  setTimeout(refresh, SECONDS * 1000);
}

setTimeout(refresh, SECONDS * 1000);
