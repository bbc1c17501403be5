// The tree of boxes, as data.c has written it. A face is what the boxes of one function share.
export const data = JSON.parse(document.getElementById("data").textContent);
export const faces = data.faces.map(([name, short, file, module, kind, line, color]) =>
  ({ name, short: short || name, file, module, kind, line, color }));
export const root = readBoxes();

// `ending` is the weight of the stacks that end in a box, and `meaning` says what its `total` is.
// A reversed graph has the running functions in its first row, so only they have a self weight.
function readBoxes() {
  const path = [], nextStart = [0];
  for (let at = 0; at < data.boxes.length; at += data.fields) {
    const [row, face, gap, width, ending, samples, total = width, base = 0, baseEnding = 0] =
      data.boxes.slice(at, at + data.fields);
    const [self, baseSelf] = !data.reversed ? [ending, baseEnding] : row === 1 ? [total, base] : [0, 0];
    const meaning = !data.reversed || !row ? "total" : row === 1 ? "self" : "on this path";
    const start = nextStart[row] + gap, parent = path[row - 1];
    path[row] = { face: faces[face], parent, children: [], row, start, width, samples, total, base, self, baseSelf,
      ending, meaning };
    parent?.children.push(path[row]);
    nextStart[row] = start + width;
    nextStart[row + 1] = start;
  }
  return path[0];
}

// Visits parents first, and skips the children of a box for which `visit` returns false.
// Stacks can be too deep for recursion.
export function walk(top, visit) {
  for (const waiting = [top]; waiting.length;) {
    const box = waiting.pop();
    if (visit(box) === false) continue;
    for (let i = box.children.length; i--;) waiting.push(box.children[i]);
  }
}

export function ancestorsOf(box) {
  const ancestors = [];
  while ((box = box.parent)) ancestors.push(box);
  return ancestors;
}

export function boxesNamed(name) {
  const found = [];
  walk(root, (box) => void (box !== root && box.face.name === name && found.push(box)));
  return found;
}

export const widestFirst = (boxes) => [...boxes].sort((a, b) => b.width - a.width);
