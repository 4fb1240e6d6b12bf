// The controls of a track's page: the comparison of two entries, the picture and the LaTeX table.
const data = JSON.parse(byId("data").textContent);
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

function showNotes(id, notes) {
  byId(id).replaceChildren();
  for (const note of new Set(notes)) add(byId(id), "p", { class: "note" }, note);
}

// The page holds each pair once, with the earlier entry first.
function swapped(match) {
  if (typeof match === "string") return match;
  const [verdict, mean, low, high, a, b, runs] = match;
  const minus = (text) => (text === "0" ? text : text.startsWith("-") ? text.slice(1) : `-${text}`);
  const opposite = { win: "loss", tie: "tie", loss: "win" };
  return [opposite[verdict], minus(mean), minus(high), minus(low), b, a, runs];
}

function showPair(query) {
  const names = ["a", "b"].map((side, at) => query.get(side) ?? data.compared[at] ?? data.compared[0]);
  const [first, second] = names.map((name) => data.compared.indexOf(name));
  [byId("a").selectedIndex, byId("b").selectedIndex] = [first, second];
  const body = byId("pair").tBodies[0];
  body.replaceChildren();
  showNotes("pair-notes", []);

  const unknown = names.filter((name) => !data.compared.includes(name));
  if (unknown.length || first === second) {
    const missing = `The link names "${unknown.join('" and "')}", which this page can't compare. Choose another entry.`;
    byId("tally").textContent = unknown.length ? missing : "Choose two different entries.";
    return;
  }

  const entries = names.map((name) => data.entries.find((entry) => entry.name === name));
  const matches = first < second ? data.pairs[second][first] : data.pairs[first][second].map(swapped);
  const counts = { win: 0, tie: 0, loss: 0, none: 0 };
  const notes = entries.flatMap((entry) => entry.notes.map((note) => `${entry.name}: ${note}`));
  matches.forEach((match, setting) => {
    const row = add(body, "tr");
    add(row, "td", { class: "words" }, data.settings[setting]);
    if (typeof match === "string") {
      counts.none += 1;
      add(row, "td", { class: "words", colspan: 6 }, `not compared: ${match}`);
      return;
    }
    const [verdict, mean, low, high, a, b, runs] = match;
    const dominated = [a, b].some((text) => text.endsWith(data.dominated[0]));
    counts[verdict] += 1;
    add(row, "td", { class: dominated ? "words dominated" : "words" }, verdict);
    for (const text of [mean, `[${low}, ${high}]`]) add(row, "td", {}, text);
    for (const text of [a, b, runs.toLocaleString("en")]) add(row, "td", { class: "optional" }, text);
    if (dominated) notes.push(data.dominated);
  });

  const runs = matches.filter((match) => typeof match !== "string").map((match) => match.at(-1));
  showNotes("pair-notes", [...notes, ...(data.few_runs[Math.min(...runs)] ?? [])]);

  const parts = [
    counted(counts.win, "win", "wins"),
    counted(counts.tie, "tie", "ties"),
    counted(counts.loss, "loss", "losses"),
    ...(counts.none ? [`${counts.none} not compared`] : []),
  ];
  const settings = counted(matches.length, "setting", "settings");
  byId("tally").textContent = `${entries[0].title} against ${entries[1].title} in ${settings}: ${parts.join(", ")}.`;
}

function showChosen(query) {
  const wanted = query.has("show") ? query.getAll("show").filter(Boolean) : data.chosen;
  for (const box of all("#chosen input")) box.checked = wanted.includes(box.value);
  const notes = wanted
    .filter((name) => !data.entries.some((entry) => entry.name === name))
    .map((name) => `The link names "${name}", which is not an entry of this edition.`);

  byId("setting").value = query.get("setting") ?? "1";
  if (byId("setting").selectedIndex < 0) {
    notes.push(`The link names the setting "${query.get("setting")}", which doesn't exist. This is the first.`);
    byId("setting").selectedIndex = 0;
  }
  const setting = byId("setting").selectedIndex;
  const lines = data.entries
    .map((entry, number) => ({ ...entry, number, curve: entry.curves[setting], spread: entry.spreads[setting] }))
    .filter((line) => wanted.includes(line.name));
  for (const line of drawChart(byId("curves"), byId("legend"), lines, data.metric, data.axes[setting])) {
    notes.push(`${line.name} is not drawn, since it has no ${line.spread ? "curve" : "results"} in this setting.`);
  }
  showNotes("chart-notes", notes);

  const { opening, sentences, middle, rows, closing } = data.latex;
  const names = lines.map((line) => line.name);
  const caption = sentences.filter(([, about]) => !about || about.some((name) => names.includes(name)));
  const start = opening + caption.map(([sentence]) => sentence).join(" ") + middle;
  document.querySelector(".latex pre").textContent = [start, ...names.map((name) => rows[name]), closing].join("\n");
}

function choose(isChosen) {
  const names = all("#chosen input").filter(isChosen).map((box) => box.value);
  remember({ show: names.length ? names : [""] }, "#choose");
}

for (const side of ["a", "b"]) {
  // Both of a pair, since new entries would change the defaults.
  const named = (id) => [byId(id).value || new URLSearchParams(location.search).get(id)];
  byId(side).onchange = () => remember({ a: named("a"), b: named("b") }, "#compare");
}
byId("setting").onchange = () => remember({ setting: [byId("setting").value] }, "#choose");
for (const box of all("#chosen input")) box.onchange = () => choose((each) => each.checked);
byId("all").onclick = () => choose(() => true);
byId("none").onclick = () => choose(() => false);
addEventListener("resize", () => showChosen(new URLSearchParams(location.search)));
views.push(showPair, showChosen);

// A link that was typed or shortened has no part, so it opens where its choices show.
addEventListener("load", () => {
  const query = new URLSearchParams(location.search);
  const part = query.has("a") || query.has("b") ? "compare" : query.has("show") || query.has("setting") ? "choose" : "";
  const isNew = performance.getEntriesByType("navigation")[0]?.type !== "back_forward";
  if (isNew) byId(location.hash.slice(1) || part)?.scrollIntoView();
});
