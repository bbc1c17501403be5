// A scene is what the page shows: the graph zoomed to one box, or one function with all its occurrences merged.
//
//   middle   the box that fills the width
//   trees    the boxes that are drawn with their descendants
//   faded    the middle's ancestors, which are drawn at full width
//   sources  the boxes of the graph that the middle stands for
//   low, high   the first and last row, counted towards the leaves
import { ancestorsOf, boxesNamed, data, root, walk } from "./boxes.js";

export const zoomScene = (box) =>
  ({ middle: box, trees: [box], faded: ancestorsOf(box).reverse(), sources: [box], low: 0, high: data.deepest });

const mergedBox = (face, parent, row, meaning) => ({ face, parent, row, meaning, children: [], byName: new Map(),
  start: 0, width: 0, samples: 0, total: 0, base: 0, self: 0, baseSelf: 0 });

function mergedChild(parent, face, step, meaning) {
  if (!parent.byName.has(face.name)) parent.byName.set(face.name, mergedBox(face, parent, parent.row + step, meaning));
  return parent.byName.get(face.name);
}

function addWeights(merged, box) {
  for (const key of ["width", "samples", "total", "base", "self", "baseSelf"]) merged[key] += box[key];
}

function mergeDescendants(top, occurrence, step) {
  const mergedOf = new Map();
  walk(occurrence, (box) => {
    const merged = box === occurrence ? top : mergedChild(mergedOf.get(box.parent), box.face, step, box.meaning);
    addWeights(merged, box);
    mergedOf.set(box, merged);
  });
}

function mergeAncestors(top, occurrence, step) {
  let merged = top;
  for (const box of ancestorsOf(occurrence).slice(0, -1)) {
    addWeights(merged = mergedChild(merged, box.face, step, "on this path"), occurrence);
  }
}

function arrange(scene, top) {
  walk(top, (box) => {
    let start = box.start;
    box.children = [...box.byName.values()].sort((a, b) => b.width - a.width);
    for (const child of box.children) start = (child.start = start) + child.width;
    scene.low = Math.min(scene.low, box.row);
    scene.high = Math.max(scene.high, box.row);
  });
}

// Null if no box has this name. A stack counts once, at the function's outermost occurrence.
export function functionScene(name) {
  const sources = [], step = data.reversed ? -1 : 1;
  walk(root, (box) => !(box !== root && box.face.name === name && sources.push(box)));
  if (!sources.length) return null;
  const [middle, other] = [0, 1].map(() => mergedBox(sources[0].face, undefined, 0, "total"));
  for (const occurrence of sources) {
    mergeDescendants(middle, occurrence, step);
    mergeAncestors(other, occurrence, -step);
  }
  const all = boxesNamed(name);
  for (const key of ["self", "baseSelf"]) middle[key] = all.reduce((sum, box) => sum + box[key], 0);
  const scene = { middle, faded: [], sources, low: 0, high: 0, isFunction: true };
  for (const top of [middle, other]) arrange(scene, top);
  return { ...scene, trees: [middle, ...other.children] };
}
