// One item, opened: its picture with the face marked, and all that is known of it.

const MOST_COPIES = 50;
const viewer = byId("viewer");
let viewed = null; // its place in the list, its copies, and the face that is marked

function boxOver(tile, isChosen) {
  const { box: [x1, y1, x2, y2], content: { width, height } } = tile;
  const box = span(isChosen ? "box chosen" : "box"), share = (part, whole) => `${(100 * part) / whole}%`;
  Object.assign(box.style, { left: share(x1, width), top: share(y1, height), width: share(x2 - x1, width), height: share(y2 - y1, height) });
  return box;
}

function drawStage(tile) {
  if (!tile?.content.pictured) return fill(byId("stage"), span("quiet", "No picture in this report"));
  const { content } = tile, name = frameName(tile);
  const boxes = content.tiles.filter((each) => frameName(each) === name).map((each) => boxOver(each, each === tile));
  const frame = span("frame", pictureBox(name, content), ...boxes);
  frame.style.setProperty("--shape", content.width / content.height);
  fill(byId("stage"), frame, showButton(name, { name: "show", noun: " picture" }));
}

function factList(facts) {
  return element("dl", {}, ...facts.filter(([, value]) => isContent(value)).flatMap(([name, ...values]) =>
    [element("dt", {}, name), element("dd", {}, ...values)]));
}

const copyLink = (text, what) => span("unprinted", Object.assign(link(`Copy the ${what}`, () => copy(text, what)), { name: `copy-${what}` }));
const markedHeading = (title, copies, tile) =>
  element("h3", {}, title, element("span", { className: "actions" }, ...markButtons(copies, tile, 0)));

function faceFacts(copies, tile) {
  const { tiles } = tile.content;
  const options = tiles.map((each) => element("option", { selected: each === tile }, [`Face ${each.number}`, whenOf(each)].filter(Boolean).join(", ")));
  const chooser = element("select", { name: "face", ariaLabel: "Face", onchange: () => drawViewer({ ...viewed, tile: tiles[chooser.selectedIndex] }) });
  for (const option of options) chooser.append(option);
  const matches = tile.matches.map((match) => {
    const search = summary.searches[match.search];
    const verdict = search.threshold == null ? "" : match.match < search.threshold ? ", below the threshold" : ", at or above the threshold";
    return [search.person ?? "In the scan", `Similarity ${fixed(match.match)} to ${referenceOf(match)}${verdict}. `,
      match.doubt && span("caution", `The face is ${match.doubt}. `), span("quiet", "A lead, not an identification.")];
  });
  return [markedHeading(tiles.length > 1 ? chooser : `Face ${tile.number}`, copies, tile), factList([
    ["Mark", badge({ copies, tile })],
    ...matches,
    ["Group", tile.group && `${tile.group} (a lead, not an identity)`],
    ["Seen", whenOf(tile)],
    ["This frame", tile.time !== null && `${clock(tile.time)}, frame ${tile.frame}${tile.track ? ` of track ${tile.track}` : ""}`],
    ["Score", fixed(tile.score)],
    ["Size", `${tile.size} pixels`],
    ["Box", tile.box.map(Math.round).join(", ")],
  ])];
}

function fileFacts(copies) {
  const [file] = copies, { content } = file;
  const others = content?.copies.filter((each) => each.id !== file.id) ?? [];
  const paths = others.slice(0, MOST_COPIES).map((each) => element("div", { className: "path" }, each.path));
  const reach = copies.length > 1 ? `A mark applies to the ${grouped(copies.length)} copies that fit the filter.` : "A mark applies to this copy only.";
  return [markedHeading("File", copies), factList([
    ["Mark", badge({ copies })],
    ["Path", span("path", file.path), copyLink(file.path, "path")],
    ["SHA-256", file.sha256 && span("hash", file.sha256), copyLink(file.sha256, "hash")],
    ["Status", statusOf(file)],
    ["Cause", file.error && span("path", file.error)],
    ["Faces", ["ok", "partial"].includes(file.status) && (file.faces ? grouped(file.faces) : "None was found")],
    ["Format", [file.format, content && `${content.width} × ${content.height} pixels`].filter(Boolean).join(", ")],
    ["Bytes", grouped(file.size)],
    ["Modified", dated(file.modified)],
    ["Identical", others.length > 0 && plural(others.length, "other file"), ...paths,
      others.length > MOST_COPIES && element("div", {}, "Filter by the hash for the rest."), span("quiet unprinted", reach)],
  ])];
}

function drawViewer(next) {
  const { place, copies, tile } = (viewed = next);
  byId("viewed").textContent = nameOf(copies[0]);
  byId("before").ariaDisabled = String(!listed[place - 1]);
  byId("after").ariaDisabled = String(!listed[place + 1]);
  keepingFocus(viewer, () => {
    drawStage(tile);
    fill(byId("facts"), ...(tile ? faceFacts(copies, tile) : []), ...fileFacts(copies));
  });
  if (viewer.open && !viewer.contains(document.activeElement)) byId("close").focus();
  showMarks();
}

function view(place) {
  if (!listed[place]) return;
  const { copies, tile } = listed[place];
  drawViewer({ place, copies, tile: tile ?? copies[0].content?.tiles[0] });
  if (!viewer.open) viewer.showModal();
}

function closeViewer() {
  if (!viewer.open) return;
  const { place } = viewed;
  viewer.close();
  moveTo(place);
}

viewer.classList.toggle("unpictured", !hasPictures);
viewer.addEventListener("close", () => viewer.open || fill(byId("stage")));
stateChanged.addEventListener("change", () => viewer.close());
byId("before").onclick = () => view(viewed.place - 1);
byId("after").onclick = () => view(viewed.place + 1);
byId("close").onclick = closeViewer;
byId("list").addEventListener("click", ({ target }) => {
  if (target.closest(".open")) view(firstOnPage() + drawnItems().indexOf(target.closest(".item")));
});
// The rest of a double click that opened the viewer must not press anything in it.
viewer.addEventListener("click", (event) => {
  if (event.detail === 1) viewer.wasClicked = true;
  else if (event.detail > 1 && !viewer.wasClicked) event.stopPropagation();
}, true);
viewer.addEventListener("close", () => (viewer.wasClicked = false));
