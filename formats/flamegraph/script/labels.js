// Cuts a name down to fit its box, as name_add_fitted does for the still picture.
const columnsOf = (text) => [...text].reduce((sum, character) => sum + (character >= "\u3000" ? 2 : 1), 0);

export function labelOf(face, columns) {
  if (face.name.length <= columns && columnsOf(face.name) <= columns) return face.name;
  let shown = face.short;
  const separator = shown.startsWith("[") ? /::(?=.)/ : /^[^ ]*?(::|[./])(?=.)|::(?=.)/;
  for (let found; columnsOf(shown) > columns && (found = separator.exec(shown));) {
    shown = shown.slice(found.index + found[0].length);
  }
  if (columnsOf(shown) <= columns) return shown;
  let used = 1;
  return [...shown].filter((character) => (used += columnsOf(character)) <= columns).join("") + "\u2026";
}
