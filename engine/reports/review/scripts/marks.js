// Marks: those that the case holds, and newer ones that this browser keeps. The later one stands.

const WHOLE_FILE = "";
const STORED = `facesieve ${summary.heading.case_id} `; // then a file's id and a spot
const marks = new Map(); // by a file's id, then by spot: { mark, at, isInCase }
const marksChanged = new EventTarget();
let isStorageWorking = true;

const spotOf = ({ track, frame, box }) => [track ?? 0, frame, ...box].join(",");

function note(id, spot, entry) {
  const ofFile = marks.get(id) ?? marks.set(id, new Map()).get(id);
  if (!(ofFile.get(spot)?.at >= entry.at)) ofFile.set(spot, entry);
}

function noteStored(key, value) {
  const [mark, at] = value?.split(" ") ?? [];
  if (key?.startsWith(STORED) && at) note(...key.slice(STORED.length).split(" "), { mark, at: Number(at) });
}

// A browser may forbid storage, or have no room.
function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    isStorageWorking = false;
  }
}

function ownMark(file, tile) {
  const mark = marks.get(file.id)?.get(tile ? spotOf(tile) : WHOLE_FILE)?.mark;
  return mark === "unmarked" ? undefined : mark;
}

const faceMark = (file, tile) => ownMark(file, tile) ?? ownMark(file) ?? "unmarked";

// As `Marks.state` decides it in the case.
function fileMark(file) {
  if (!marks.has(file.id)) return "unmarked";
  const given = [...marks.get(file.id).values()].map(({ mark }) => mark);
  if (given.includes("relevant")) return "relevant";
  const faces = file.content?.tiles.filter((tile) => ownMark(file, tile) === "dismissed").length;
  return ownMark(file) === "dismissed" || faces === file.faces ? "dismissed" : "unmarked";
}

function sharedMark(copies, markOf) {
  const given = new Set(copies.map(markOf));
  return given.size > 1 ? "mixed" : [...given][0];
}

// Giving the mark that the copies already have takes it back.
function toggleMark(copies, tile, wanted) {
  const mark = sharedMark(copies, (file) => ownMark(file, tile)) === wanted ? "unmarked" : wanted;
  const spot = tile ? spotOf(tile) : WHOLE_FILE;
  for (const file of copies.filter((file) => mark !== (ownMark(file, tile) ?? "unmarked"))) {
    const at = Math.max(Date.now(), (marks.get(file.id)?.get(spot)?.at ?? 0) + 1); // clocks differ
    note(file.id, spot, { mark, at });
    withStorage((storage) => storage.setItem(`${STORED}${file.id} ${spot}`, `${mark} ${at}`));
  }
  marksChanged.dispatchEvent(new Event("change"));
}

for (const { file, face, mark, at } of load("marks")) {
  note(file, face ? spotOf(face) : WHOLE_FILE, { mark, at: Date.parse(at), isInCase: true });
}
withStorage((storage) => Object.entries(storage).forEach((entry) => noteStored(...entry)));
addEventListener("storage", ({ key, newValue }) => { // from another tab
  noteStored(key, newValue);
  marksChanged.dispatchEvent(new Event("change"));
});
