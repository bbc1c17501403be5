// The state of the page, and what the mouse and the keys do to it.
import { readAddress, writeAddress } from "./address.js";
import { ancestorsOf, data, root, widestFirst } from "./boxes.js";
import { controls, copyName, followWindow, hideTip, showInFooter, showTip, svg } from "./panels.js";
import { boxOfElement, draw, frames, neighbourOf, places, reveal, revealScene } from "./picture.js";
import { functionScene, zoomScene } from "./scenes.js";
import { findFaces, matchedShare, matchingBoxes } from "./search.js";

// A match that is stepped to is zoomed until it has this share of the width, if it is hard to see.
const STEP_SHARE = 0.05, STEP_PIXELS = 3;

const state = {
  scene: zoomScene(root),
  notice: "",
  search: "",
  ignoresCase: false,
  found: { faces: null },
  current: null, // the box that the footer names and the keys act on
  steps: null, // the matches that are being stepped through, widest first
  step: -1,
};
let hovered = null;

function render() {
  const { scene, found, current, steps } = state, matches = found.faces && matchingBoxes(scene, found.faces);
  const position = steps?.length && `${state.step + 1} of ${steps.length}`;
  controls.share.textContent = matches ? matchedShare(scene, found.faces) : "";
  const caveat = scene.isFunction && !data.isWhole && "At least this much: narrow frames are not in this file";
  controls.hint.textContent = [state.notice, caveat, found.fault, found.hint, position].filter(Boolean).join("; ");
  controls.field.setAttribute("aria-invalid", Boolean(found.fault));
  controls.anyCase.setAttribute("aria-pressed", state.ignoresCase);
  controls.reset.hidden = scene.middle === root;
  controls.next.disabled = controls.previous.disabled = !matches?.length && !steps;
  showInFooter(current === root ? null : current);
  draw(scene, found.faces, matches, current);
  hovered = null;
  hideTip();
}

function show(scene, current = scene.middle) {
  const keepsRows = !scene.isFunction && !state.scene.isFunction;
  Object.assign(state, { scene, current, notice: "", steps: null });
  writeAddress(state, true);
  render();
  if (keepsRows) reveal(current);
  else revealScene(scene);
}

async function search(text, ignoresCase) {
  Object.assign(state, { search: text, ignoresCase, steps: null });
  writeAddress(state, false);
  controls.field.setAttribute("aria-busy", true);
  const found = await findFaces(text, ignoresCase);
  if (text !== state.search || ignoresCase !== state.ignoresCase) return;
  controls.field.setAttribute("aria-busy", false);
  state.found = found;
  render();
}

function followAddress() {
  const { scene, notice, search: text, ignoresCase } = readAddress();
  Object.assign(state, { scene, notice, current: scene.middle, steps: null });
  controls.field.value = text;
  render();
  revealScene(scene);
  search(text, ignoresCase);
}

function select(box) {
  state.current = box;
  render();
  reveal(box);
  const place = places.get(box);
  if (place) showTip(box, place.x - scrollX, place.y - scrollY);
}

function stepThroughMatches(by) {
  const { scene, found } = state;
  if (!state.steps && found.faces) {
    const matches = matchingBoxes(scene, found.faces).filter((box) => !scene.isFunction || places.has(box));
    Object.assign(state, { steps: widestFirst(matches), step: by > 0 ? -1 : 0 });
  }
  if (!state.steps?.length) return;
  state.step = (state.step + by + state.steps.length) % state.steps.length;
  const box = state.steps[state.step];
  if (!scene.isFunction && (scene.faded.includes(box) || !(places.get(box)?.width >= STEP_PIXELS))) {
    state.scene = zoomScene([box, ...ancestorsOf(box)].filter(({ width }) => width * STEP_SHARE <= box.width).pop());
    writeAddress(state, false);
  }
  select(box);
}

const open = (box) => show(state.scene.isFunction ? functionScene(box.face.name) : zoomScene(box));
const reset = () => show(zoomScene(root));

function merge(box) {
  if (box !== root) show(functionScene(box.face.name));
}

function zoomOut() {
  const { scene } = state;
  if (scene.isFunction) reset();
  else show(zoomScene(scene.middle.parent ?? root), state.current);
}

function move(right, down) {
  const from = places.has(state.current) ? state.current : state.scene.middle;
  if (places.has(from)) select(neighbourOf(from, right, down) ?? from);
}

function focusField() {
  controls.field.focus();
  controls.field.select();
}

function escape() {
  controls.field.value = "";
  controls.field.blur();
  if (state.search) search("", state.ignoresCase);
  else reset();
}

// The box under the mouse, if it has moved since the last key, and else the current one.
const meant = () => hovered ?? state.current;

function copy() {
  if (meant() === root) return;
  select(meant());
  copyName();
}

const GRAPH_KEYS = {
  ArrowLeft: () => move(-1, 0),
  ArrowRight: () => move(1, 0),
  ArrowUp: () => move(0, -1),
  ArrowDown: () => move(0, 1),
  Enter: () => open(meant()),
  Backspace: zoomOut,
  Escape: escape,
  "/": focusField,
  f: () => merge(meant()),
  n: () => stepThroughMatches(1),
  N: () => stepThroughMatches(-1),
};

function leaveFieldForMatch(by) {
  stepThroughMatches(by);
  if (state.steps?.length) controls.field.blur();
}

function actionOf({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  const isTyping = target === controls.field;
  if (altKey) return null;
  if (ctrlKey || metaKey) {
    const isOwnCopy = key === "c" && !isTyping && (hovered || getSelection().isCollapsed);
    return key === "f" ? focusField : isOwnCopy ? copy : null;
  }
  if (isTyping) return key === "Enter" ? () => leaveFieldForMatch(shiftKey ? -1 : 1) : key === "Escape" && escape;
  return key === "Enter" && target.localName === "button" ? null : GRAPH_KEYS[key];
}

function hover({ target, clientX, clientY }) {
  hovered = boxOfElement.get(target.parentNode) ?? null;
  if (hovered) showTip(hovered, clientX, clientY);
  else hideTip();
}

addEventListener("keydown", (event) => {
  const action = actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
});
frames.addEventListener("click", ({ target }) => {
  if (boxOfElement.has(target.parentNode)) open(boxOfElement.get(target.parentNode));
});
controls.reset.addEventListener("click", reset);
controls.anyCase.addEventListener("click", () => search(state.search, !state.ignoresCase));
controls.field.addEventListener("input", () => search(controls.field.value, state.ignoresCase));
controls.next.addEventListener("click", () => stepThroughMatches(1));
controls.previous.addEventListener("click", () => stepThroughMatches(-1));
controls.copy.addEventListener("click", copyName);
controls.merge.addEventListener("click", () => merge(state.current));
addEventListener("mousemove", hover);
svg.addEventListener("mouseleave", hideTip);
addEventListener("resize", render);
addEventListener("scroll", followWindow);
addEventListener("popstate", followAddress);

history.scrollRestoration = "manual";
svg.removeAttribute("viewBox");
followAddress();
