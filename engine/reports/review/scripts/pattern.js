// The filter's text: a phrase as typed, a pattern with * and ?, or the start of a SHA-256.

const folded = (text) => text.toLowerCase().normalize("NFC").replaceAll("\\", "/");

// It may start anywhere, and must reach the end. Pieces are found in turn, so nothing backtracks.
function wildcard(pattern) {
  const pieces = pattern.split("*").map((piece, place, all) => {
    const source = piece.replace(/[$()+./[\]^{|}]/g, "\\$&").replaceAll("?", ".");
    return new RegExp(place === all.length - 1 ? `${source}$` : source, "gsu");
  });
  return (text) => {
    let from = 0;
    return pieces.every((piece) => {
      piece.lastIndex = from;
      const isFound = piece.test(text);
      from = piece.lastIndex;
      return isFound;
    });
  };
}

function fileTest(typed) {
  if (!typed) return () => true;
  const phrase = folded(typed.replace(/^"(.+)"$/s, "$1")); // Windows copies a path in quotes
  const hash = /^[0-9a-f]{8,64}$/.exec(phrase.trim())?.[0];
  const fits = /[*?]/.test(phrase) ? wildcard(phrase) : null;
  return (file) => {
    const path = (file.folded ??= folded(file.path));
    return path.includes(phrase) || fits?.(path) || file.format === phrase
      || (hash && file.sha256?.startsWith(hash)) || (file.error && folded(file.error).includes(phrase));
  };
}
