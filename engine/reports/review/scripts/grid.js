// Faces as tiles, under a heading for each file, group or kind of match.

const MOST_PRINTED_COPIES = 5;

function tileLines({ copies, tile, match }) {
  const copied = copies.length > 1 && `${grouped(copies.length)} identical files`;
  const notes = [whenOf(tile), copied, ...flagsOf(copies[0]), match?.doubt].filter(Boolean);
  return [
    match ? `Face ${tile.number}, similarity ${fixed(match.match)}` : `Face ${tile.number}, score ${tile.score.toFixed(2)}`,
    match && `to ${referenceOf(match)}`,
    notes.join(", ") || `${tile.size} pixels`,
  ].filter(Boolean);
}

function printedFacts(copies) {
  const paths = copies.slice(0, MOST_PRINTED_COPIES).map((file) => span("printed path", file.path));
  const more = copies.length - paths.length;
  const { sha256 } = copies[0];
  return [...paths, more > 0 && span("printed", `and ${grouped(more)} more`), sha256 && span("printed hash", `SHA-256 ${sha256}`)];
}

function tileOf(item) {
  const { copies, tile, section } = item, lines = tileLines(item);
  const open = element("button", { className: "open", title: [copies[0].path, ...lines].join("\n") },
    hasPictures && pictureBox(cropName(tile), tile.content),
    section !== tile.content && span("line name", nameOf(copies[0])),
    ...lines.map((line) => span("line", line)));
  const show = tile.content.pictured && showButton(cropName(tile), { tabIndex: -1 });
  const actions = element("div", { className: "actions" }, show, ...markButtons(copies, tile));
  return element("div", { className: "item tile", item }, open, ...printedFacts(copies), badge(item), actions);
}

function sectionOf({ section, copies }) {
  const made = (className, ...heading) => element("section", { className }, heading.length > 0 && element("h3", {}, ...heading));
  if (!section) return made("wide");
  if (section.title) return made("wide", span("", section.title), span("quiet", plural(section.count, "face")));
  if (!section.group) return made("file", element("span", { title: copies[0].path }, nameOf(copies[0])));
  const { group, items } = section, distinct = new Set(items.map(({ tile }) => tile.content)).size;
  const isCut = !state.group && items.length > FACES_A_GROUP;
  const all = isCut && link(`List all ${grouped(items.length)} faces`, () => {
    go({ group: String(group) });
    controls.group.focus();
  });
  return made(state.group ? "wide" : "", span("", `Group ${group}`), span("quiet", `in ${plural(distinct, "file")}`), all && span("unprinted", all));
}

function drawGrid(items) {
  const grid = element("div", { className: hasPictures ? "grid" : "grid unpictured" });
  let tiles;
  items.forEach((item, place) => {
    if (!place || item.section !== items[place - 1].section) {
      tiles = grid.appendChild(sectionOf(item)).appendChild(element("div", { className: "tiles" }));
    }
    tiles.append(tileOf(item));
  });
  return grid;
}
