// Numbers, times and statuses, in plain words.

const STATUSES = {
  ok: "Examined",
  partial: "Examined in part",
  container: "Opened as a container",
  not_media: "Not a picture or video",
  skipped: "Left out",
  refused: "Could not be opened",
  failed: "Could not be read",
};
const FLAGS = { deleted: "deleted", carved: "recovered by carving", superseded: "an earlier version" };
const MARKS = { relevant: "Relevant", dismissed: "Dismissed", mixed: "Copies differ" };

const grouped = (number) => number?.toLocaleString("en");
const plural = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;
const fixed = (number) => number?.toFixed(3);
const dated = (time) => time?.replace("T", " ").replace(/\.\d+/, "").replace(/(Z|\+00:00)$/, " UTC");
const nameOf = (file) => file.path.split(/[/\\](?!x[0-9a-f]{2}|u[0-9a-f]{4})/).at(-1);
const flagsOf = (file) => Object.keys(FLAGS).filter((flag) => file[flag]).map((flag) => FLAGS[flag]);
const statusOf = (file) => [STATUSES[file.status], ...flagsOf(file)].join(", ");
const searchName = (search) => search.person ?? "The scan's reference photos";
const referenceOf = (match) => match.reference ?? "one of the scan's photos";

function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const parts = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  return parts.map((part) => String(part).padStart(2, "0")).join(":");
}

// When an appearance is on screen, or which page shows a face.
function whenOf(tile) {
  if (tile.start === null) return tile.content.frames > 1 ? `Page or frame ${tile.frame + 1}` : null;
  const [start, end] = [clock(tile.start), clock(tile.end)];
  return start === end ? `At ${start}` : `${start} to ${end}`;
}
