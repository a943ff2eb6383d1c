// Drawing the current view, a page at a time. Marking never takes an item out of the list: it is
// made again only when the view or its filter changes.

const VIEWS = {
  faces: { noun: "Faces", list: listFaces, draw: drawGrid },
  matches: { noun: "Faces", list: listMatches, draw: drawGrid, about: aboutSearch },
  people: { noun: "Faces", list: listPeople, draw: drawGrid, about: aboutGroups },
  files: { noun: "Files", list: () => sorted(listFiles()), draw: drawTable },
  problems: { noun: "Files", list: () => sorted(fileItems(problems)), draw: drawTable },
  coverage: { draw: drawCoverage },
  settings: { draw: drawSettings },
};
let listed = [];

const pageCount = () => Math.max(1, Math.ceil(listed.length / state.per));
const pageNumber = (wanted = state.page) => Math.min(Math.max(parseInt(wanted, 10) || 1, 1), pageCount());
const firstOnPage = () => (pageNumber() - 1) * state.per;
const drawnItems = () => [...byId("list").querySelectorAll(".item")];

function turnTo(wanted) {
  if (pageNumber(wanted) === pageNumber()) return false;
  go({ page: String(pageNumber(wanted)) });
  return true;
}

const STEPS = { First: () => 1, Previous: () => pageNumber() - 1, Next: () => pageNumber() + 1, Last: pageCount };

// A new page is read from its top, so the focus goes to the same control up there.
function makePager(pager) {
  const turn = (name, wanted) => turnTo(wanted) && byId("top").querySelector(`[name=${name}]`).focus();
  const [first, previous, next, last] = Object.entries(STEPS).map(([name, step]) =>
    element("button", { name, onclick: () => turn(name, step()) }, name));
  const box = element("input", { name: "page", type: "number", min: 1, onchange: () => turn("page", box.value) });
  const count = element("span", { className: "count", role: pager.id === "top" ? "status" : null });
  fill(pager, count, first, previous, element("label", {}, "Page ", box, span("pages")), next, last);
}

function drawPager(pager, range) {
  pager.hidden = !range;
  pager.querySelector(".count").textContent = range;
  pager.querySelector(".pages").textContent = ` of ${grouped(pageCount())}`;
  pager.querySelector("input").value = pageNumber();
  for (const button of pager.querySelectorAll("button")) {
    button.ariaDisabled = String(pageNumber(STEPS[button.name]()) === pageNumber());
  }
}

function drawNothing() {
  const elsewhere = state.text ? files.filter(fileTest(state.text)).length : 0;
  const lookUp = () => {
    go({ ...DEFAULTS, view: "files", text: state.text });
    controls.text.focus();
  };
  return paragraph("empty", filterWords().length ? "Nothing here fits the filter. " : "There are none. ",
    elsewhere > 0 && link(`List the ${plural(elsewhere, "file")} with this path or hash`, lookUp));
}

// The list is one stop for the Tab key, and arrows move within it.
function makeCurrent(current) {
  for (const open of byId("list").querySelectorAll(".open")) open.tabIndex = current.contains(open) ? 0 : -1;
}

// Focuses the item at a place in the whole list, turning the page if need be.
function moveTo(place) {
  if (!listed[place]) return false;
  turnTo(Math.floor(place / state.per) + 1);
  const current = drawnItems()[place - firstOnPage()];
  makeCurrent(current);
  current.querySelector(".open").focus({ preventScroll: true });
  current.scrollIntoView({ block: "nearest" });
  return true;
}

function drawView({ detail: { isSameList } }) {
  const { noun, list, draw, about } = VIEWS[state.view];
  if (!isSameList) listed = list?.() ?? [];
  const first = firstOnPage(), items = listed.slice(first, first + Number(state.per));
  const range = list && (items.length ? `${noun} ${grouped(first + 1)} to ${grouped(first + items.length)} of ${grouped(listed.length)}` : `No ${noun.toLowerCase()}`);
  for (const tab of document.querySelectorAll("nav > button")) tab.ariaCurrent = String(tab.dataset.view === state.view);
  fill(byId("about"), ...(about?.(listed) ?? []));
  keepingFocus(byId("list"), () => fill(byId("list"), list && !items.length ? drawNothing() : draw(items)));
  if (items.length) makeCurrent(drawnItems()[0]);
  document.querySelectorAll(".pager").forEach((pager) => drawPager(pager, range));
  document.querySelector("footer").hidden = !list;
  stateFilter(tabOf(state.view).textContent, range);
  showMarks();
}

document.querySelectorAll(".pager").forEach(makePager);
byId("list").addEventListener("focusin", ({ target }) => target.closest(".item") && makeCurrent(target.closest(".item")));
stateChanged.addEventListener("change", drawView);
