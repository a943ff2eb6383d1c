// Each view's items, filtered and in order. An item is a face with the identical files that show
// it, or one file: { copies, tile, match, section }.

const FACES_A_GROUP = 6; // until the group is opened
const KINDS = {
  "": ["All files", () => true],
  faces: ["With faces", (file) => file.faces > 0],
  faceless: ["Examined, no face found", (file) => file.status === "ok" && !file.faces],
  ...Object.fromEntries(Object.entries(STATUSES).map(([status, words]) => [status, [words, (file) => file.status === status]])),
  deleted: ["Deleted", (file) => file.deleted],
  carved: ["Recovered by carving", (file) => file.carved],
  superseded: ["Earlier versions", (file) => file.superseded],
};

const isLargeAndSure = (tile) => tile.score >= Number(state.score) && tile.size >= Number(state.size);
const isWantedMark = (mark) => state.mark.split(" ").includes(mark);
const clearest = (a, b) => b.tile.size * b.tile.score - a.tile.size * a.tile.score;

function faceItems(isWanted, order = contents) {
  const fits = fileTest(state.text), items = [];
  for (const content of order) {
    const fitting = state.text ? content.copies.filter(fits) : content.copies;
    for (const tile of content.tiles) {
      if (!fitting.length || !isLargeAndSure(tile) || !isWanted(tile)) continue;
      const copies = state.mark ? fitting.filter((file) => isWantedMark(faceMark(file, tile))) : fitting;
      if (copies.length) items.push({ copies, tile, match: null, section: null });
    }
  }
  return items;
}

function listFaces() {
  const isListed = (tile) => tile.main || tile.content.copies.some((file) => ownMark(file, tile));
  const order = state.order === "pictured" ? [...contents].sort((a, b) => !a.pictured - !b.pictured) : contents;
  const items = faceItems(isListed, order);
  if (["size", "score"].includes(state.order)) return items.sort((a, b) => b.tile[state.order] - a.tile[state.order]);
  for (const item of items) item.section = item.tile.content;
  return items;
}

function listMatches() {
  const { threshold } = summary.searches[state.search];
  const matchOf = (tile) => tile.matches.find(({ search }) => search === Number(state.search));
  const sections = [
    threshold == null ? "Ranked by similarity" : "At or above the threshold",
    "Too small or too turned for the threshold to hold",
    "Below the threshold",
  ].map((title, place) => ({ title, place, count: 0 }));
  const items = faceItems(matchOf);
  for (const item of items) {
    item.match = matchOf(item.tile);
    item.section = sections[item.match.match < (threshold ?? -Infinity) ? 2 : item.match.doubt ? 1 : 0];
    item.section.count += 1;
  }
  return items.sort((a, b) => a.section.place - b.section.place || b.match.match - a.match.match);
}

function listPeople() {
  const groups = new Map();
  for (const item of faceItems(({ group }) => group && (!state.group || group === Number(state.group)))) {
    const { group } = item.tile;
    item.section = groups.get(group) ?? groups.set(group, { group, items: [] }).get(group);
    item.section.items.push(item);
  }
  return [...groups.values()]
    .sort((a, b) => a.group - b.group)
    .flatMap(({ items }) => items.sort(clearest).slice(0, state.group ? Infinity : FACES_A_GROUP));
}

function fileItems(chosen) {
  const fits = fileTest(state.text);
  return chosen
    .filter((file) => fits(file) && (!state.mark || isWantedMark(fileMark(file))))
    .map((file) => ({ copies: [file] }));
}

function listFiles() {
  const [, isOfKind] = KINDS[state.kind], needsAFace = Number(state.score) || Number(state.size);
  return fileItems(files.filter((file) => isOfKind(file) && (!needsAFace || file.content?.tiles.some(isLargeAndSure))));
}
