// Reading what rows.py and summary.py wrote.

function load(kind, each = (row) => row) {
  return [...document.querySelectorAll(`script.${kind}`)].flatMap((block) => {
    block.remove();
    return [JSON.parse(block.textContent)].flat().map(each);
  });
}

const [summary] = load("summary");

// Rows come as lists, and the summary names their fields.
const named = (kind) => (row) => {
  const made = {};
  summary.fields[kind].forEach((field, place) => (made[field] = row[place]));
  return made;
};

const contents = load("contents", (row) => {
  const content = Object.assign(named("Content")(row), { copies: [], score: 0, match: null });
  content.tiles = content.tiles.map(named("Tile"));
  for (const tile of content.tiles) {
    tile.content = content;
    tile.matches = tile.matches.map(named("Match"));
    content.score = Math.max(content.score, tile.score);
    for (const { match } of tile.matches) content.match = Math.max(content.match ?? -1, match);
  }
  return content;
});
for (const number of summary.pictured) contents[number].pictured = true;
const hasPictures = summary.pictured.length > 0;

const files = load("files", named("File"));
for (const file of files) {
  file.content = contents[file.content] ?? null;
  file.content?.copies.push(file);
}

// A damaged file that was also chosen keeps its faces.
const damaged = new Map(files.filter((file) => file.status === "partial").map((file) => [file.id, file]));
const problems = load("problems", named("File")).map((file) => ({ ...file, content: damaged.get(file.id)?.content }));
