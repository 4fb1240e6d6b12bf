// The address decides the view. A control only changes the address, and `render` then reads it.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const views = []; // functions that each draw a part of the page from the address's query

function render() {
  const query = new URLSearchParams(location.search);
  for (const view of views) view(query);
}

// `changes` has a list of values for each name. `part` is where a link to the new address opens.
function remember(changes, part = location.hash) {
  const query = new URLSearchParams(location.search);
  for (const [name, values] of Object.entries(changes)) {
    query.delete(name);
    for (const value of values) query.append(name, value);
  }
  history.replaceState(null, "", `?${query}${part}`);
  render();
}

function add(parent, tag, attributes = {}, text = "") {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const element = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

// Sorting. A column's keys rise from the best, so the first click puts the best first.

function sortBy(table, header, reversed) {
  const body = table.tBodies[0];
  const words = header?.classList.contains("words");
  const keyOf = (row) => header && row.cells[header.cellIndex].dataset.key;
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map(keyOf);
    const blanksLast = (a === undefined) - (b === undefined);
    const order = blanksLast || a === undefined ? 0 : words ? a.localeCompare(b) : a - b;
    return blanksLast || (reversed ? -order : order) || first.dataset.place - second.dataset.place;
  });
  if (rows.some((row, place) => row !== body.rows[place])) body.append(...rows);

  // A narrow screen shows the sorted column, even if that is optional.
  for (const cell of all("th, td", table)) cell.classList.toggle("sorted", cell.cellIndex === header?.cellIndex);
  for (const other of all("th", table)) other.removeAttribute("aria-sort");
  if (!header) return;

  // A key is the negated value where higher is better.
  const negated = rows.some((row) => keyOf(row) * parseFloat(row.cells[header.cellIndex].textContent) < 0);
  header.setAttribute("aria-sort", reversed === negated ? "ascending" : "descending");
}

for (const table of all("table[id]:has(th button)")) {
  all("tbody tr", table).forEach((row, place) => (row.dataset.place = place));
  for (const button of all("th button", table)) {
    const column = String(button.parentElement.cellIndex + 1);
    button.onclick = () => {
      const reversed = new URLSearchParams(location.search).get(table.id) === column;
      remember({ [table.id]: [reversed ? `-${column}` : column] });
    };
    button.onfocus = () => button.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  views.push((query) => {
    const header = table.tHead.rows[0].cells[Math.abs(query.get(table.id)) - 1];
    sortBy(table, header?.querySelector("button") ? header : undefined, query.get(table.id) < 0);
  });
}

for (const box of all(".columns input")) {
  box.onchange = () => remember({ columns: box.checked ? ["all"] : [] });
}
views.push((query) => {
  document.body.classList.toggle("all-columns", query.get("columns") === "all");
  for (const box of all(".columns input")) box.checked = query.get("columns") === "all";
});

for (const button of all(".copy")) {
  button.onclick = async () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a page served without TLS has no clipboard
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

// Back and Forward, within this page and from another.
for (const event of ["DOMContentLoaded", "popstate", "pageshow"]) addEventListener(event, render);

// Firefox leaves a control that is only partly in view where it is.
addEventListener("focusin", ({ target }) => {
  if (target.matches?.("input")) target.scrollIntoView({ block: "nearest" });
});
