// The parts that are read rather than searched: coverage, settings, and what a lead rests on.

function plainTable(columns, rows, firstNumber = Infinity) {
  const cells = (tag, texts) => texts.map((text, place) => element(tag, { className: place < firstNumber ? "path" : "number" }, text));
  return element("table", {}, element("thead", {}, element("tr", {}, ...cells("th", columns))),
    element("tbody", {}, ...rows.map((row) => element("tr", {}, ...cells("td", row)))));
}

function drawCoverage() {
  return element("article", {}, ...summary.statement.map(({ title, sentences, columns, rows, first_number }, place) =>
    element("section", { className: rows.length ? "" : "signed" }, element(place ? "h3" : "h2", {}, title),
      ...sentences.map((sentence) => paragraph("", sentence)),
      rows.length > 0 && plainTable(columns, rows, first_number))));
}

function flatten(value, name) {
  if (value === null || typeof value !== "object") return [[name, String(value ?? "none")]];
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, name ? `${name}.${key}` : key));
}

function drawSettings() {
  return element("article", {}, element("h2", {}, "Settings and versions of the scan"),
    plainTable(["Item", "Value"], flatten(summary.manifest, "")));
}

function comparisonGaps({ stale, unread }, command) {
  return [
    stale && paragraph("caution", `Files were scanned later, and were not compared. Run “facesieve ${command}” again.`),
    unread > 0 && paragraph("caution", `${plural(unread, "file")} with faces could not be read again, and so not compared.`),
  ];
}

function aboutSearch(listed) {
  const search = summary.searches[state.search], { threshold, falseMatchRate, floor } = search;
  const chance = falseMatchRate ? `, which about 1 pair of strangers in ${grouped(Math.round(1 / falseMatchRate))} reaches` : "";
  return [
    paragraph("", element("strong", {}, "A match is a lead, not an identification."),
      " It says only that two faces look alike to a computer. A person must compare them."),
    paragraph("", `Compared on ${dated(search.created)} with the model ${search.embedder}. `,
      threshold == null ? "No threshold is known for it." : `The threshold is ${fixed(threshold)}${chance}.`,
      floor != null && ` Faces with a similarity below ${fixed(floor)} are not listed.`),
    ...search.references.map(([name, sha256]) =>
      paragraph("", span("quiet", "Reference "), name, sha256 && span("hash quiet", `  SHA-256 ${sha256}`))),
    threshold != null && !(listed[0]?.section.place < 2) && paragraph("", element("strong", {}, "No face that is listed here reaches the threshold.")),
    ...comparisonGaps(search, "find"),
  ];
}

function aboutGroups() {
  return [
    paragraph("", element("strong", {}, "A group is a lead, not an identity."),
      " It may mix people who look alike, and one person may be in several. Small or turned faces are in none."),
    paragraph("", `Grouped on ${dated(summary.grouping.created)} with the model ${summary.grouping.embedder}. `,
      state.group ? link("List every group", () => {
        go({ group: "" });
        controls.group.focus();
      }) : `Each group shows its ${FACES_A_GROUP} clearest faces.`),
    ...comparisonGaps(summary.grouping, "people"),
  ];
}
