// Offering the views and choices that this case has, and starting.

const addOptions = (select, entries) => fill(select, ...entries.map(([value, text]) => element("option", { value }, text)));

function searchLabel(search) {
  const isRepeated = summary.searches.some((other) => other !== search && other.person === search.person);
  return isRepeated ? `${searchName(search)}, ${dated(search.created)}` : searchName(search);
}

addOptions(controls.kind, Object.entries(KINDS).map(([kind, [text]]) => [kind, text]));
addOptions(controls.search, summary.searches.map((search, place) => [place, searchLabel(search)]));
if (!isPartlyPictured) controls.order.options[0].remove();
tabOf("matches").hidden = !summary.searches.length;
tabOf("people").hidden = !summary.grouping;
for (const tab of document.querySelectorAll("nav > button")) {
  tab.onclick = () => {
    go({ view: tab.dataset.view, sort: "" });
    scrollTo(0, 0);
  };
}
drawHeading();
readAddress();
