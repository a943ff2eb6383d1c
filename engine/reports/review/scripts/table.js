// Files as a table that sorts by any column.

const column = (name, title, className, value, show = value) => ({ name, title, className, value, show });
const numbers = (name, title, value, format) => column(name, title, "number", value, (file) => format(value(file)));

const PATH = column("path", "Path", "path", (file) => file.path, (file) => element("div", {},
  element("button", { className: "link open path" }, file.path), file.sha256 && span("printed hash", file.sha256)));
const STATUS = column("status", "Status", "", statusOf);
const FILE_FACTS = [
  column("format", "Format", "short", (file) => file.format),
  numbers("bytes", "Bytes", (file) => file.size, grouped),
  column("modified", "Modified", "short", (file) => file.modified, (file) => dated(file.modified)),
];
const COLUMNS = {
  files: [
    PATH,
    numbers("faces", "Faces", (file) => (["ok", "partial"].includes(file.status) ? file.faces : null), grouped),
    numbers("score", "Best score", (file) => file.content?.score, fixed),
    summary.searches.length > 0 && numbers("match", "Best similarity", (file) => file.content?.match, fixed),
    STATUS,
    ...FILE_FACTS,
  ].filter(Boolean),
  problems: [PATH, STATUS, column("cause", "Cause", "path", (file) => file.error), ...FILE_FACTS],
};

const sortedColumn = () => COLUMNS[state.view].find(({ name }) => name === state.sort.replace("-", ""));
const isDescending = () => state.sort.startsWith("-");

// Blanks come last, either way.
function sorted(items) {
  const by = sortedColumn(), sign = isDescending() ? -1 : 1;
  if (!by) return items;
  for (const item of items) item.key = by.value(item.copies[0]);
  return items.sort(({ key: a }, { key: b }) =>
    (a == null || b == null ? (a == null) - (b == null) : a < b ? -sign : a > b ? sign : 0));
}

function headerOf(each) {
  const isSorted = each === sortedColumn();
  const descending = isSorted ? !isDescending() : each.className === "number";
  const button = Object.assign(link(each.title, () => go({ sort: (descending ? "-" : "") + each.name })), { name: each.name });
  const ariaSort = !isSorted ? "none" : isDescending() ? "descending" : "ascending";
  return element("th", { className: each.className, ariaSort }, button);
}

function drawTable(items) {
  const columns = COLUMNS[state.view];
  const rows = items.map((item) => element("tr", { className: "item", item },
    ...columns.map(({ className, show }) => element("td", { className }, show(item.copies[0]))),
    element("td", { className: "state" }, element("div", { className: "actions" }, ...markButtons(item.copies)), span("printed", badge(item)))));
  const header = element("tr", {}, ...columns.map(headerOf), element("th", {}, "Mark"));
  return element("table", {}, element("thead", {}, header), element("tbody", {}, ...rows));
}
