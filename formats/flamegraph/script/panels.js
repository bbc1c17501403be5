// The header, the footer and the tip. They are HTML, which can wrap, in a layer that follows the window.
// Names reach the page only through textContent.
import { describe } from "./descriptions.js";

const KEYS = "Click zooms. Arrows: move. Enter: zoom. Backspace: zoom out. F: callers and callees. Ctrl-C: copy. " +
  "/: search. N, Shift-N: next and previous match. Escape: reset.";

export const svg = document.documentElement;

export function make(parent, tag, attributes = {}, text = "") {
  const isHtml = ["div", "input", "button", "span"].includes(tag);
  const element = document.createElementNS(isHtml ? "http://www.w3.org/1999/xhtml" : svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (text) element.textContent = text;
  return parent.appendChild(element);
}

const still = document.getElementById("header");
still.remove();
const layer = make(svg, "foreignObject", { width: "100%", height: "100%", "pointer-events": "none" });
const sheet = make(layer, "div", { id: "sheet" });
export const header = make(sheet, "div", { id: "header" });
export const footer = make(sheet, "div", { id: "footer" });
const tip = make(sheet, "div", { id: "tip", hidden: "" });

for (const id of ["title", "subtitle"]) make(header, "div", { id }, still.querySelector("#" + id).textContent);
const bar = make(header, "div", { id: "controls" });
const legend = make(bar, "div", { id: "legend" });
for (const swatch of still.querySelectorAll("#legend rect")) {
  make(legend, "span", {}, swatch.nextSibling.textContent).style.borderColor = swatch.getAttribute("fill");
}

const button = (parent, id, text, title) => make(parent, "button", { id, title }, text);
export const controls = {
  share: make(bar, "span", { id: "matched", role: "status" }),
  hint: make(bar, "span", { id: "hint", role: "status" }),
  reset: button(bar, "unzoom", "Reset Zoom", "Show the whole graph (Escape)"),
  field: make(bar, "input", { id: "search", placeholder: "Search (text or regular expression)", size: 30 }),
  anyCase: button(bar, "ignorecase", "Aa", "Ignore case"),
  previous: button(bar, "previous", "\u2039", "Previous match (Shift-N)"),
  next: button(bar, "next", "\u203a", "Next match (N)"),
  name: make(footer, "div", { id: "name", "aria-live": "polite" }),
  copy: button(footer, "copy", "Copy", "Copy the name (Ctrl-C)"),
  merge: button(footer, "merge", "Callers and Callees", "Merge all occurrences of this function (F)"),
};

export function followWindow() {
  Object.assign(sheet.style, { left: `${scrollX}px`, top: `${scrollY}px`, width: `${windowSize().width}px`,
    height: `${windowSize().height}px` });
}

// Without its scroll bars.
export const windowSize = () => ({ width: Math.floor(visualViewport.width * visualViewport.scale),
  height: Math.floor(visualViewport.height * visualViewport.scale) });

export function showInFooter(box) {
  controls.name.textContent = box ? box.face.name : KEYS;
  footer.classList.toggle("help", !box);
  controls.copy.hidden = controls.merge.hidden = !box;
}

// Without a clipboard, as over plain HTTP, the name stays selected for the browser's own Copy.
export function copyName() {
  getSelection().selectAllChildren(controls.name);
  navigator.clipboard?.writeText(controls.name.textContent).catch(() => {});
}

// The place counts from the window's corner.
export function showTip(box, x, y) {
  tip.hidden = false;
  tip.replaceChildren();
  for (const line of describe(box)) make(tip, "div", {}, line);
  tip.style.left = "0";
  const { width, height } = windowSize(), fitsBelow = y + 18 + tip.offsetHeight < height - footer.offsetHeight;
  tip.style.left = Math.max(0, Math.min(x + 12, width - tip.offsetWidth - 8)) + "px";
  tip.style.top = (fitsBelow ? y + 18 : Math.max(0, y - tip.offsetHeight - 10)) + "px";
}

export const hideTip = () => (tip.hidden = true);
