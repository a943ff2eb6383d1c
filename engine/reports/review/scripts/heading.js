// The top of the page, and the lines that every printed page repeats.

const { heading, totals } = summary;
const particulars = Object.entries({
  "Case number": heading.case_number,
  Exhibit: heading.exhibit,
  Examiner: heading.examiner,
  "Case file": heading.case,
  Written: dated(heading.written),
}).filter(([, value]) => value);

function drawHeading() {
  fill(byId("particulars"), ...particulars.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  const { partial, refused, failed, skipped } = totals.statuses, gaps = partial + refused + failed + skipped;
  fill(byId("totals"),
    `The scan found ${plural(totals.faces, "face")} in ${grouped(totals.files_with_faces)} of ${plural(totals.files, "file")}. `,
    gaps > 0 && span("caution", `${plural(gaps, "file was", "files were")} not examined whole: see Coverage. `),
    hasPictures && span("unprinted", "This report holds pictures from the evidence, so handle it as evidence."));
  const notices = [
    !summary.finished && "A scan of this case did not finish. Files that it did not reach have no record.",
    heading.selection.length > 0 && `This report lists only part of the case: ${heading.selection.join("; ")}. `
      + "The totals, “Not fully scanned” and “Coverage” cover all of it.",
    totals.superseded > 0 && `${plural(totals.superseded, "record is", "records are")} of an earlier version of a file `
      + "that has changed since. No total counts those.",
    isPartlyPictured && `Only ${grouped(summary.pictured.length)} of the ${grouped(contents.length)} different files with faces `
      + "are pictured: those marked relevant, then those with the best matches and scores.",
  ];
  fill(byId("notices"), ...notices.filter(Boolean).map((text) => paragraph("notice", text)));
}

// `range` says which items are on the page. A view with none is never filtered.
function stateFilter(title, range) {
  const words = range ? [...filterWords(), ...heading.selection] : [];
  const filter = words.length ? `Filter: ${words.join("; ")}.` : "No filter.";
  byId("title").textContent = range ? title : "";
  byId("stated").textContent = range ? `${filter} ${range}.` : "";
  const margins = {
    "--page-top": particulars.map(([name, value]) => `${name}: ${value}`).join("  ·  "),
    "--page-bottom": `${title}. ${filter} ${range ? `${range}.` : ""}`,
  };
  for (const [name, text] of Object.entries(margins)) document.documentElement.style.setProperty(name, `"${CSS.escape(text)}"`);
}
