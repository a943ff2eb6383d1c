// Pictures, hidden or shown. In place of a hidden one the page holds only a few grey pixels,
// so no copy or print can carry it. A picture's box has the same size either way.

const HIDDEN_SIDE = 5;
const exceptions = new Set(); // the names of pictures that differ from the rest
let areAllShown = false;

const cropName = (tile) => `${tile.content.id}-${tile.number}`;
const frameName = (tile) => `${tile.content.id}-${tile.track ?? 0}-${tile.frame}`;
const isShown = (name) => areAllShown !== exceptions.has(name);
const isLoading = () => document.readyState === "loading";

// The last element of a page that is still loading may be incomplete.
function embedded(name) {
  const block = byId(name);
  return block?.nextSibling ? JSON.parse(block.textContent) : null;
}

function sourceOf(name) {
  if (summary.folder) return `./${summary.folder}/${name}`;
  const jpeg = embedded(name);
  return jpeg && `data:image/jpeg;base64,${jpeg}`;
}

function blurred(image) {
  const canvas = element("canvas", { width: HIDDEN_SIDE, height: HIDDEN_SIDE });
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  pen.drawImage(image, 0, 0, HIDDEN_SIDE, HIDDEN_SIDE);
  pen.globalCompositeOperation = "saturation";
  pen.fillRect(0, 0, HIDDEN_SIDE, HIDDEN_SIDE);
  return canvas;
}

function paint(box) {
  if (!box.image) return;
  fill(box, isShown(box.name) ? box.image : (box.blurred ??= blurred(box.image)));
  box.ariaBusy = null;
}

function explain(box, content) {
  if (isLoading() && content.pictured) {
    fill(box, span("", "Loading"));
    return setTimeout(() => box.isConnected && fetchInto(box, content), 300);
  }
  const cause = content.pictured ? embedded(content.id) : null;
  const usual = content.pictured && summary.folder ? "Not in the folder of pictures" : "No picture in this report";
  fill(box, span("", cause ? `No picture: ${cause}` : usual));
  box.ariaBusy = null;
}

function fetchInto(box, content) {
  const src = content.pictured && sourceOf(box.name);
  if (!src) return explain(box, content);
  const image = element("img", { src, alt: "Picture from the evidence", draggable: false });
  image.onerror = () => explain(box, content);
  image.onload = () => paint(Object.assign(box, { image }));
}

function pictureBox(name, content) {
  const box = element("span", { className: "picture", name, ariaBusy: "true" });
  fetchInto(box, content);
  return box;
}

const labelShowing = (button) => (button.textContent = (isShown(button.value) ? "Hide" : "Show") + button.noun);

function repaint() {
  document.querySelectorAll(".picture").forEach(paint);
  document.querySelectorAll(".show").forEach(labelShowing);
  byId("reveal").ariaPressed = String(areAllShown);
}

function toggleShown(name) {
  if (!exceptions.delete(name)) exceptions.add(name);
  repaint();
}

function showAll(areShown) {
  areAllShown = areShown;
  exceptions.clear();
  repaint();
}

// The second click of a double click may land on a button that the first one brought there.
function showButton(name, properties) {
  const onclick = (event) => event.detail > 1 || toggleShown(name);
  const button = element("button", { className: "show", value: name, noun: "", onclick, ...properties });
  labelShowing(button);
  return button;
}

byId("revealing").hidden = !hasPictures;
byId("reveal").onclick = (event) => event.detail > 1 || showAll(!areAllShown);
byId("hide").onclick = () => showAll(false);
addEventListener("pagehide", () => showAll(false));
