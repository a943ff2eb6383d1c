// What is being looked at. It lives in the address, so Back, Forward and a reload all restore it.

const controls = byId("controls").elements;
const isPartlyPictured = hasPictures && summary.pictured.length < contents.length;
const DEFAULTS = {
  view: hasPictures ? "faces" : "files",
  text: "", kind: "", mark: "", score: "", size: "", search: "0", group: "",
  order: isPartlyPictured ? "pictured" : "file",
  per: "60", sort: "", page: "1",
};
const stateChanged = new EventTarget();
let state;
let typedIn = null; // the box whose typing made the newest entry in the history

const tabOf = (view) => [...document.querySelectorAll("nav > button")].find((tab) => tab.dataset.view === view && !tab.hidden);
const isOffered = (control, value) => !control.options || [...control.options].some((option) => option.value === value);

function adopt(next, isAfresh) {
  const before = isAfresh ? null : state;
  state = next;
  if (!tabOf(state.view)) state.view = DEFAULTS.view;
  for (const control of controls) {
    if (!isOffered(control, state[control.name])) state[control.name] = DEFAULTS[control.name];
    if (control.value !== state[control.name]) control.value = state[control.name];
    control.parentElement.hidden = !control.parentElement.dataset.views.split(" ").includes(state.view);
  }
  const isSameList = Object.keys(DEFAULTS).every((name) => name === "page" || before?.[name] === state[name]);
  stateChanged.dispatchEvent(new CustomEvent("change", { detail: { isSameList } }));
}

function readAddress() {
  typedIn = null;
  const given = new URLSearchParams(location.hash.slice(1));
  adopt(Object.fromEntries(Object.entries(DEFAULTS).map(([name, usual]) => [name, given.get(name) ?? usual])));
}

// A run of keystrokes in one box is one step of the history. Naming a view lists it afresh.
function go(changes, box = null) {
  const next = { ...state, page: "1", ...changes };
  const hash = `#${new URLSearchParams(Object.entries(next).filter(([name, value]) => value !== DEFAULTS[name]))}`;
  history[(box && box === typedIn) || hash === (location.hash || "#") ? "replaceState" : "pushState"](null, "", hash);
  typedIn = box;
  adopt(next, "view" in changes);
}

// The filter in force, in words.
function filterWords() {
  return [...controls]
    .filter(({ parentElement: label, value }) => !label.hidden && !label.matches(".arranging") && value)
    .map((control) => `${control.previousElementSibling.textContent}: “${control.selectedOptions?.[0].text ?? control.value}”`);
}

for (const control of controls) {
  control[control.options ? "onchange" : "oninput"] = () => go({ [control.name]: control.value }, control.options ? null : control);
}
byId("controls").onsubmit = (event) => event.preventDefault();
addEventListener("popstate", readAddress);
