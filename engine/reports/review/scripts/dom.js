// Making elements. Text from evidence only ever reaches the page as a text node or a property.

const byId = (id) => document.getElementById(id);
const isContent = (child) => child != null && child !== false && child !== "";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(isContent));
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);
const paragraph = (className, ...children) => element("p", { className }, ...children);
const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const fill = (parent, ...children) => parent.replaceChildren(...children.filter(isContent));

// Redraws, and gives the focus back to whatever then has the same name.
function keepingFocus(parent, redraw) {
  const name = parent.contains(document.activeElement) && document.activeElement.name;
  redraw();
  if (name) parent.querySelector(`[name="${name}"]`)?.focus({ preventScroll: true });
}

function say(text) {
  const place = byId(byId("viewer").open ? "viewer-said" : "said");
  place.textContent = text;
  setTimeout(() => place.textContent === text && place.replaceChildren(), 3000);
}

async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    say(`Copied the ${what}`);
  } catch {
    say("The browser refused to copy. Select the text instead.");
  }
}
