// Keeps the dashboard current.

const SECONDS = 2;
const live = document.getElementById("live");
let shown;

async function refresh() {
  const started = performance.now();
  if (!document.hidden && !live.querySelector(":focus-visible")) {
    const response = await fetch(live.dataset.source, { redirect: "error" }).catch(() => null);
    const html = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("stale").hidden = html !== null;
    if (html !== null && html !== shown) live.innerHTML = shown = html; // rendered, and escaped, by the server
  }
  // A huge campaign takes a while to count, and the server has participants to serve.
  setTimeout(refresh, Math.max(SECONDS * 1000, Math.min(10 * (performance.now() - started), 20_000)));
}

setTimeout(refresh, SECONDS * 1000);
