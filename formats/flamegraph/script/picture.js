// Draws a scene, and knows where each of its boxes lies.
import { data, walk } from "./boxes.js";
import { labelOf } from "./labels.js";
import { followWindow, footer, header, make, svg, windowSize } from "./panels.js";

// writer.c has the same.
const MARGIN = 10, ROW = 17, CHARACTER = 7.25;
const LEAST_PIXELS = 0.5;

export const frames = document.getElementById("frames");
export const boxOfElement = new WeakMap();
// Of the boxes that are drawn: { x, y, width, element }.
export const places = new Map();
let lastInputs = [];

// As palette_step_of_change does.
function colorOf({ face, total, base, width }) {
  if (!data.compares) return face.color;
  const steps = (data.changeColors.length - 3) / 2, change = (total - base) / Math.max(width, 1);
  if (!total !== !base) return data.changeColors[total ? 2 * steps + 2 : 0];
  const step = Math.sign(change) * Math.round(steps * Math.sqrt(Math.min(Math.abs(change), 1)));
  return data.changeColors[1 + steps + step];
}

function drawBox(parent, box, { x, y, width }, classes) {
  const element = make(parent, "g", { class: classes, "aria-label": box.face.name });
  make(element, "rect", { x, y, width: width > 3 ? width - 0.5 : width, height: ROW - 1, rx: width > 8 ? 2 : 0,
    fill: "#" + colorOf(box).toString(16).padStart(6, "0") });
  if (width >= 6 + 3 * CHARACTER) {
    make(element, "text", { x: x + 3, y: y + 12 }, labelOf(box.face, Math.floor((width - 6) / CHARACTER)));
  }
  boxOfElement.set(element, box);
  places.set(box, { x, y, width, element });
}

// The page is at least a window high, so that the footer lies at the window's edge.
function fitPage(scene) {
  svg.setAttribute("width", data.fixedWidth || "100%");
  followWindow();
  const height = header.offsetHeight + ROW * (scene.high - scene.low + 1) + MARGIN + footer.offsetHeight;
  svg.setAttribute("height", Math.max(height, windowSize().height));
  followWindow();
}

// `matches` is null without a search. A box that leads to a match keeps its colour.
function drawScene(scene, matching, matches) {
  const leading = new Set(matches?.length ? scene.faded : []);
  for (const match of matches ?? []) {
    for (let box = match.parent; box && !leading.has(box); box = box.parent) leading.add(box);
  }
  const searchClass = (box) => !matches ? "" : matching.has(box.face) ? "match" : leading.has(box) ? "" : "missed";
  const top = header.offsetHeight + 2, { middle } = scene, drawn = document.createDocumentFragment();
  const yOf = ({ row }) => top + ROW * (data.inverted ? row - scene.low : scene.high - row);
  const room = svg.getBoundingClientRect().width - 2 * MARGIN, pixels = room / middle.width;
  places.clear();
  for (const box of scene.faded) {
    drawBox(drawn, box, { x: MARGIN, y: yOf(box), width: room }, "above " + searchClass(box));
  }
  for (const tree of scene.trees) {
    walk(tree, (box) => {
      const place = { x: MARGIN + (box.start - middle.start) * pixels, y: yOf(box), width: box.width * pixels };
      if (place.width >= LEAST_PIXELS) drawBox(drawn, box, place, searchClass(box));
      return places.has(box);
    });
  }
  places.get(middle)?.element.classList.toggle("middle", Boolean(scene.isFunction));
  frames.replaceChildren(drawn);
}

// Drawing is slow for a large graph, so it is not repeated when only the current box has changed.
export function draw(scene, matching, matches, current) {
  fitPage(scene);
  const inputs = [scene, matching, header.offsetHeight, svg.getBoundingClientRect().width];
  if (inputs.some((input, i) => input !== lastInputs[i])) drawScene(scene, matching, matches);
  lastInputs = inputs;
  frames.querySelector(".current")?.classList.remove("current");
  places.get(current)?.element.classList.add("current");
}

// The next box on the screen in a direction, which is -1, 0 or 1 on each axis. It is undefined at the edge.
export function neighbourOf(box, right, down) {
  const from = places.get(box), end = from.x + from.width;
  const merit = ({ x, width }) => down ? Math.min(end, x + width) - Math.max(from.x, x) : 1 / (right * (x - from.x));
  let best, most = 1e-6;
  for (const [other, place] of places) {
    if (other !== box && place.y === from.y + down * ROW && merit(place) > most) [best, most] = [other, merit(place)];
  }
  return best;
}

// The least and the most that the page can be scrolled down with the box in view.
function scrollRange(box) {
  const { y } = places.get(box);
  return [y + 2 * ROW + footer.offsetHeight - windowSize().height, y - ROW - header.offsetHeight];
}

export function reveal(box) {
  if (!places.has(box)) return;
  const [least, most] = scrollRange(box);
  scrollTo(scrollX, Math.min(Math.max(scrollY, least), most));
  followWindow();
}

// Scrolls to the scene's middle, with as much room as there is for what grows from it.
export function revealScene(scene) {
  if (!places.has(scene.middle)) return;
  const [least, most] = scrollRange(scene.middle);
  scrollTo(scrollX, scene.isFunction ? (least + most) / 2 : data.inverted ? most : least);
  followWindow();
}
