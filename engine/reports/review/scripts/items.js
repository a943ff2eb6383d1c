// What tiles, rows and the viewer share: buttons that mark, and showing the marks as they change.

function markButtons(copies, tile, tabIndex = -1) {
  const what = tile ? "face" : "file";
  return [["relevant", "Relevant"], ["dismissed", "Dismiss"]].map(([value, text]) => {
    const button = element("button", { name: `${what}-${value}`, value, tabIndex, title: `Mark this ${what} as ${value}` }, text);
    button.onclick = (event) => event.detail > 1 || toggleMark(copies, tile, value);
    button.showMark = () => (button.ariaPressed = String(sharedMark(copies, (file) => ownMark(file, tile) === value)));
    return button;
  });
}

// A face shows its file's mark if it has none, and a file shows what its faces' marks add up to.
function markWords({ copies, tile }) {
  const mark = sharedMark(copies, tile ? (file) => faceMark(file, tile) : fileMark);
  const isOwn = mark === "mixed" || copies.every((file) => ownMark(file, tile) === mark);
  if (!MARKS[mark]) return [mark, ""];
  return [mark, isOwn ? MARKS[mark] : tile ? `File ${mark}` : `${MARKS[mark]}, by its faces`];
}

function badge(item) {
  const made = span("badge");
  made.showMark = () => {
    const [mark, words] = markWords(item);
    made.textContent = words;
    made.closest(".item")?.setAttribute("data-mark", mark);
  };
  return made;
}

function showMarks() {
  for (const each of document.querySelectorAll(".actions button, .badge")) each.showMark?.();
}

const pathAndHash = ({ path, sha256 }) => (sha256 ? `${path}\nSHA-256 ${sha256}` : path);

marksChanged.addEventListener("change", showMarks);
