"use strict";
// Text from evidence only ever reaches the page as a text node.

const PAGE_ROWS = 100;
// The fields of a row, as html_page.py writes them. The last is added here.
const [PATH, STATUS, ERROR, FORMAT, SIZE, MODIFIED, DELETED, SUPERSEDED, SHA256,
  WIDTH, HEIGHT, FACES, SCORE, MATCH, LISTED, PICTURE] = Array(16).keys();

const byId = (id) => document.getElementById(id);
const grouped = (number) => number?.toLocaleString("en");
const fixed = (number) => number?.toFixed(3);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null));
  return made;
}

function load(kind) {
  return [...document.querySelectorAll(`script.${kind}`)].flatMap((block) => {
    block.remove();
    return JSON.parse(block.textContent);
  });
}

function flatten(value, name) {
  if (value === null || typeof value !== "object") return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, name ? `${name}.${key}` : key));
}

function pathCell(row) {
  const lines = row[SHA256] ? [`SHA-256 ${row[SHA256]}`] : [];
  if (row[WIDTH]) {
    lines.push(`${row[WIDTH]} x ${row[HEIGHT]} pixels`);
    if (row[ERROR]) lines.push(row[ERROR]);
    for (const [x1, y1, x2, y2, score, frame, time, track] of row[LISTED]) {
      const when = time === null ? (frame ? `, frame ${frame}` : "") : `, frame ${frame} at ${time} s`;
      const where = track === null ? "" : `, track ${track}`;
      lines.push(`box ${[x1, y1, x2, y2].map(Math.round).join(", ")}, score ${fixed(score)}${where}${when}`);
    }
    const more = row[FACES] - row[LISTED].length;
    if (more) lines.push(`and ${grouped(more)} more, which "facesieve results" lists`);
  }
  if (!lines.length) return row[PATH];
  const facts = element("small", {}, lines.join("\n"));
  return element("details", {}, element("summary", {}, row[PATH]), facts);
}

function pictureCell(row) {
  if (!row[PICTURE]) return null;
  const [jpeg, error] = row[PICTURE];
  if (error) return element("small", { className: "long" }, `No picture: ${error}`);
  const image = element("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: "Thumbnail", draggable: false });
  const button = element("button", { className: "picture", title: "Show or blur", ariaPressed: "false" }, image);
  button.onclick = () => { button.ariaPressed = String(button.ariaPressed !== "true"); };
  return button;
}

const [summary] = load("summary");
const faces = load("faces");
const pictures = load("pictures");
for (const [number, ...picture] of pictures) faces[number][PICTURE] = picture;

const column = (title, field, className = "", show = (row) => row[field]) => ({ title, field, className, show });
const number = (title, field, format) => column(title, field, "number", (row) => format(row[field]));
const path = column("Path", PATH, "long", pathCell);
const state = column("Status", STATUS, "", (row) =>
  row[STATUS] + (row[DELETED] ? ", deleted" : "") + (row[SUPERSEDED] ? ", superseded" : ""));
const fileFacts = [
  column("Format", FORMAT),
  number("Bytes", SIZE, grouped),
  column("Modified", MODIFIED, "", (row) => row[MODIFIED]?.replace("T", " ").replace(/\.\d+/, "").replace("Z", " UTC")),
];
const searchFile = (row) =>
  `${row[PATH]} ${row[FORMAT] ?? ""} ${state.show(row)} ${row[ERROR] ?? ""} ${row[SHA256] ?? ""}`;
const views = {
  faces: {
    rows: faces,
    text: searchFile,
    columns: [
      pictures.length && column("Picture", PICTURE, "", pictureCell),
      path,
      number("Faces", FACES, grouped),
      number("Score", SCORE, fixed),
      faces.some((row) => row[MATCH] !== null) && number("Match", MATCH, fixed),
      state,
      ...fileFacts,
    ].filter(Boolean),
  },
  problems: { rows: load("problems"), text: searchFile, columns: [path, state, column("Cause", ERROR, "long"), ...fileFacts] },
  skipped: { rows: summary.skipped, text: String, columns: [column("Cause", 0, "long"), number("Records", 1, grouped)] },
  manifest: { rows: flatten(summary.manifest, ""), text: String, columns: [column("Item", 0), column("Value", 1, "long")] },
};

let view, shown, page;

function sortBy(chosen) {
  const isNumber = chosen.className === "number";
  view.descending = view.sorted === chosen ? !view.descending : isNumber;
  view.sorted = chosen;
  const sign = view.descending ? -1 : 1;
  const key = (row) => (chosen.field === PICTURE ? row[PICTURE] && 1 : row[chosen.field]);
  view.rows.sort((first, second) => {
    const a = key(first), b = key(second);
    if (a == null || b == null) return (a == null) - (b == null); // blanks last, either way
    return a < b ? -sign : a > b ? sign : 0;
  });
  filter();
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const least = view === views.faces ? Number(byId("score").value) : 0;
  shown = view.rows.filter((row) => {
    if (least && row[SCORE] < least) return false;
    const text = words.length && view.text(row).toLowerCase();
    return words.every((word) => text.includes(word));
  });
  draw(0);
}

function draw(newPage) {
  page = newPage;
  const first = page * PAGE_ROWS, rows = shown.slice(first, first + PAGE_ROWS);
  byId("columns").replaceChildren(...view.columns.map((each) => {
    const ariaSort = each !== view.sorted ? "none" : view.descending ? "descending" : "ascending";
    const button = element("button", { onclick: () => sortBy(each) }, each.title);
    return element("th", { className: each.className, ariaSort }, button);
  }));
  byId("rows").replaceChildren(...rows.map((row) =>
    element("tr", {}, ...view.columns.map((each) => element("td", { className: each.className }, each.show(row))))));
  byId("count").textContent = rows.length
    ? `${grouped(first + 1)} to ${grouped(first + rows.length)} of ${grouped(shown.length)}`
    : "No rows";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_ROWS >= shown.length;
}

function openView(name) {
  view = views[name];
  for (const tab of document.querySelectorAll("nav button")) tab.ariaCurrent = String(tab.dataset.view === name);
  byId("least").hidden = name !== "faces";
  byId("search").value = "";
  filter();
}

function showSummary({ totals, manifest, filters }) {
  byId("case").textContent = summary.case;
  const counts = { files: totals.files, "with faces": totals.files_with_faces, faces: totals.faces, ...totals.statuses };
  if (totals.superseded) counts.superseded = totals.superseded;
  byId("superseded").hidden = !totals.superseded;
  for (const [name, count] of Object.entries(counts)) {
    const className = count && ["partial", "refused", "failed"].includes(name) ? "warn" : "";
    byId("totals").append(element("div", { className }, element("dt", {}, name), element("dd", {}, grouped(count))));
  }
  byId("unfinished").hidden = Boolean(manifest.runs.at(-1)?.finished);
  const used = Object.entries(filters).map(([name, value]) => `${name} ${value}`).join("; ");
  byId("filters").hidden = !used;
  byId("filters").textContent = `"Files with faces" is filtered: ${used}. `
    + 'The totals, "Not fully scanned" and "Skipped" cover the whole case.';
}

showSummary(summary);
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => openView(tab.dataset.view);
byId("search").oninput = byId("score").oninput = filter;
byId("previous").onclick = () => draw(page - 1);
byId("next").onclick = () => draw(page + 1);
openView("faces");
