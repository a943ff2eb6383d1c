// Counting the marks, and saving them in the file that `facesieve marks` takes in.

const allMarks = () => [...marks].flatMap(([id, ofFile]) => [...ofFile].map(([spot, entry]) => ({ id, spot, ...entry })));
let hasUnsavedMarks = false;

function marksFile() {
  const known = new Map([...problems, ...files].filter(({ id }) => marks.has(id)).map((file) => [file.id, file]));
  const entries = allMarks().map(({ id, spot, mark, at }) => {
    const [track, frame, ...box] = spot.split(",").map(Number);
    const { path, sha256 } = known.get(id) ?? {};
    return { path, sha256, file: id, face: spot ? { track, frame, box } : null, mark, at: new Date(at) };
  });
  return `${JSON.stringify({ ...summary.marksFile, marks: entries }, null, 1)}\n`;
}

function tell(...parts) {
  byId("saving").hidden = false;
  fill(byId("saving"), ...parts);
}

function saveMarks() {
  if (!marks.size) return say("Nothing has been marked yet");
  const stamp = new Date().toISOString().slice(0, 19).replace(/\D/g, "");
  const download = `marks-${stamp}.json`;
  const href = URL.createObjectURL(new Blob([marksFile()], { type: "application/json" }));
  element("a", { href, download }).click();
  hasUnsavedMarks = false;
  tell(`The browser is saving ${download}. To put these marks in the case, run `,
    element("code", {}, `facesieve marks CASE ${download}`));
}

function countMarks() {
  const counts = { relevant: 0, dismissed: 0, unmarked: 0, outside: 0 };
  for (const ofFile of marks.values()) {
    for (const { mark, isInCase } of ofFile.values()) {
      counts[mark] += 1;
      counts.outside += !isInCase;
    }
  }
  const changes = counts.outside ? `${plural(counts.outside, "change")} made since` : "No changes since";
  byId("marked").textContent = `Marks: ${grouped(counts.relevant)} relevant, ${grouped(counts.dismissed)} dismissed.\n`
    + `${changes} this report was written.`;
}

marksChanged.addEventListener("change", () => {
  hasUnsavedMarks = true;
  countMarks();
  if (!isStorageWorking) tell("This browser cannot keep your marks. Save them before you close or reload the page.");
});
addEventListener("beforeunload", (event) => hasUnsavedMarks && !isStorageWorking && event.preventDefault());
byId("save").onclick = saveMarks;
countMarks();
