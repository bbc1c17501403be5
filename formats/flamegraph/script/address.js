// Keeps the view after the "#" of the page's address, for links and for the Back button.
// A box is given by its name and a hash of its path, so a link also fits a graph that was made again.
import { boxesNamed, faces, root, walk, widestFirst } from "./boxes.js";
import { functionScene, zoomScene } from "./scenes.js";

const mix = (hash, number) => Math.imul(hash ^ hash >>> 15 ^ number, 16777619) >>> 0;
const pathHashes = hashPaths();

function hashPaths() {
  const ofFace = new Map(faces.map((face) =>
    [face, [...face.name].reduce((hash, character) => mix(hash, character.codePointAt(0)), 1)]));
  const hashes = new Map([[root, 1]]);
  walk(root, (parent) => {
    // In a flame chart, several children can have one name.
    const latest = new Map();
    for (const box of parent.children) {
      hashes.set(box, mix(latest.get(box.face) ?? hashes.get(parent), ofFace.get(box.face)));
      latest.set(box.face, mix(hashes.get(box), 1));
    }
  });
  return hashes;
}

export function writeAddress({ scene, search, ignoresCase }, isNewStep) {
  const kept = new URLSearchParams(), { middle } = scene;
  if (middle !== root) kept.set(scene.isFunction ? "function" : "zoom", middle.face.name);
  if (middle !== root && !scene.isFunction) kept.set("path", pathHashes.get(middle).toString(36));
  if (search) kept.set("search", search);
  if (ignoresCase) kept.set("case", "any");
  const address = location.href.split("#")[0] + (String(kept) ? "#" + kept : "");
  try {
    if (address !== location.href) history[isNewStep ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address, and the graph works without it.
  }
}

function sceneOf(kept) {
  const name = kept.get("function") ?? kept.get("zoom");
  if (name === null) return { scene: zoomScene(root) };
  const boxes = widestFirst(boxesNamed(name));
  if (!boxes.length) return { scene: zoomScene(root), notice: `This graph has no ${name}` };
  if (kept.has("function")) return { scene: functionScene(name) };
  const same = boxes.find((box) => pathHashes.get(box).toString(36) === kept.get("path"));
  const notice = same || !kept.has("path") ? "" : "This graph has that function only under other callers";
  return { scene: zoomScene(same ?? boxes[0]), notice };
}

export function readAddress() {
  const kept = new URLSearchParams(location.hash.slice(1));
  return { ...sceneOf(kept), search: kept.get("search") ?? "", ignoresCase: kept.has("case") };
}
