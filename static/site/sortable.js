// Sorts a table by the column whose heading is pressed. Cells with no value go last either way.

function keyOf(row, column) {
  const cell = row.cells[column];
  return "sort" in cell.dataset ? Number(cell.dataset.sort) : cell.textContent.trim();
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const rows = [...body.rows].map((row) => ({ row, key: keyOf(row, heading.cellIndex) }));
  rows.sort(({ key: a }, { key: b }) => {
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return sign * (typeof a === "number" ? a - b : a.localeCompare(b));
  });
  body.append(...rows.map(({ row }) => row));
}

for (const heading of document.querySelectorAll("table[data-sortable] thead th:not(.plot)")) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: heading.textContent });
  button.onclick = () => sortBy(heading);
  heading.replaceChildren(button);
}
