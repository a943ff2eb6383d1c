// The keyboard.

const MARK_KEYS = { r: "relevant", d: "dismissed", u: "unmarked" };

// The place of the nearest item in the row above or below. Past the page's edge, its neighbour.
function placeBeyond(current, way) {
  const items = drawnItems(), here = current.getBoundingClientRect();
  const [nearest] = items
    .map((item, place) => ({ place, there: item.getBoundingClientRect() }))
    .filter(({ there }) => way * (there.top - here.top) > 8)
    .sort((a, b) => way * (a.there.top - b.there.top) || Math.abs(a.there.left - here.left) - Math.abs(b.there.left - here.left));
  return firstOnPage() + (nearest?.place ?? (way > 0 ? items.length : -1));
}

function itemActions({ copies, tile }, picture, event) {
  const mark = () => event.repeat || toggleMark(copies, event.shiftKey ? null : tile, MARK_KEYS[event.key.toLowerCase()]);
  return {
    r: mark, d: mark, u: mark,
    s: () => event.repeat || (tile && toggleShown(picture(tile))),
    c: () => copy(pathAndHash(copies[0]), "path and hash"),
  };
}

function actionsFor(event) {
  if (viewer.open) {
    const steps = { arrowleft: () => view(viewed.place - 1), arrowright: () => view(viewed.place + 1) };
    return { ...itemActions(viewed, frameName, event), ...steps };
  }
  const turn = (step) => () => turnTo(pageNumber() + step) && moveTo(firstOnPage());
  const anywhere = { n: turn(1), p: turn(-1), "/": () => controls.text.select() ?? controls.text.focus() };
  const current = event.target.closest(".item");
  if (!current) return anywhere;
  const place = firstOnPage() + drawnItems().indexOf(current);
  return {
    ...anywhere,
    ...itemActions(current.item, cropName, event),
    arrowleft: () => moveTo(place - 1),
    arrowright: () => moveTo(place + 1),
    arrowup: () => moveTo(placeBeyond(current, -1)),
    arrowdown: () => moveTo(placeBeyond(current, 1)),
    home: () => moveTo(firstOnPage()),
    end: () => moveTo(firstOnPage() + drawnItems().length - 1),
  };
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    event.preventDefault(); // or it would also empty the filter
    showAll(false);
    closeViewer();
  } else if (event.key === "Enter" && event.target === controls.text) {
    event.preventDefault();
    moveTo(firstOnPage());
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"))) {
    const action = actionsFor(event)[event.key.toLowerCase()];
    if (action) event.preventDefault();
    action?.();
  }
});
