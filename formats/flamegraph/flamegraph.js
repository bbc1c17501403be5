// Zoom, search and hover. Names reach the page only through textContent.
"use strict";
(() => {
  // writer.c has the same.
  const MARGIN = 10, HEADER = 72, ROW = 17, CHARACTER = 7.25;
  const LEAST_PIXELS = 0.5;
  const SCALES = [
    [["nanoseconds", "ns", 1], ["microseconds", "us", 1e3], ["milliseconds", "ms", 1e6], ["seconds", "s", 1e9]],
    [["bytes", "B", 1], ["kilobytes", "KiB", 2 ** 10], ["megabytes", "MiB", 2 ** 20], ["gigabytes", "GiB", 2 ** 30]],
  ];

  const svg = document.documentElement;
  const frames = document.getElementById("frames");
  const header = document.getElementById("header");
  const data = JSON.parse(document.getElementById("data").textContent);
  const faces = data.faces.map(([name, short, file, module, kind, line, color]) =>
    ({ name, short: short || name, file, module, kind, line, color, matches: false }));
  const boxes = readBoxes();
  const state = { zoom: boxes[0], search: "", ignoresCase: false, isSearching: false };
  const boxOfElement = new WeakMap();

  function readBoxes() {
    const list = [], path = [], nextStart = [0], stride = data.fields;
    for (let at = 0; at < data.boxes.length; at += stride) {
      const [depth, face, gap, width, self, samples, total = width, base, color] = data.boxes.slice(at, at + stride);
      const start = nextStart[depth] + gap;
      const box = { index: list.length, depth, face: faces[face], start, width, self, samples, total, base,
        color: color ?? faces[face].color, parent: path[depth - 1], end: 0, holdsMatch: false };
      nextStart[depth] = start + width;
      nextStart[depth + 1] = start;
      list.push(path[depth] = box);
    }
    // A box's descendants follow it, up to `end`.
    for (const box of [...list].reverse()) {
      box.end = Math.max(box.end, box.index + 1);
      if (box.parent) box.parent.end = Math.max(box.parent.end, box.end);
    }
    return list;
  }

  function make(parent, tag, attributes = {}, text = "") {
    const isHtml = ["div", "input", "button", "span"].includes(tag);
    const element = document.createElementNS(isHtml ? "http://www.w3.org/1999/xhtml" : svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    if (text) element.textContent = text;
    return parent.appendChild(element);
  }

  function quantity(digits) {
    const value = digits / 10 ** data.decimals;
    const scales = SCALES.find((list) => list.some(([unit]) => unit === data.unit));
    if (!scales) return value.toLocaleString("en") + (data.unit === "count" ? "" : " " + data.unit);
    const amount = value * scales.find(([unit]) => unit === data.unit)[2];
    const [, symbol, size] = scales.filter((scale, i) => !i || Math.abs(amount) >= scale[2]).pop();
    return `${(amount / size).toLocaleString("en", { maximumSignificantDigits: 4 })} ${symbol}`;
  }

  const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(2) + "%";
  const columnsOf = (text) => [...text].reduce((sum, character) => sum + (character >= "\u3000" ? 2 : 1), 0);

  // As label_add_fitted does.
  function fit(face, columns) {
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

  function drawBox(parent, box, x, width, classes) {
    const y = HEADER + ROW * (data.inverted ? box.depth : data.deepest - box.depth);
    if (state.isSearching) classes += box.face.matches ? " match" : box.holdsMatch ? "" : " missed";
    const group = make(parent, "g", { class: classes, "aria-label": box.face.name });
    boxOfElement.set(group, box);
    make(group, "rect", { x, y, width: width > 3 ? width - 0.5 : width, height: ROW - 1, rx: width > 8 ? 2 : 0,
      fill: "#" + box.color.toString(16).padStart(6, "0") });
    if (width >= 6 + 3 * CHARACTER) {
      make(group, "text", { x: x + 3, y: y + 12 }, fit(box.face, Math.floor((width - 6) / CHARACTER)));
    }
  }

  function draw() {
    const { zoom } = state, drawn = document.createDocumentFragment();
    const room = svg.getBoundingClientRect().width - 2 * MARGIN, pixels = room / zoom.width;
    for (let box = zoom.parent; box; box = box.parent) drawBox(drawn, box, MARGIN, room, "above");
    for (let index = zoom.index; index < zoom.end && zoom.width;) {
      const box = boxes[index], isVisible = box.width * pixels >= LEAST_PIXELS;
      if (isVisible) drawBox(drawn, box, MARGIN + (box.start - zoom.start) * pixels, box.width * pixels, "");
      index = isVisible ? index + 1 : box.end;
    }
    frames.replaceChildren(drawn);
    tip.hidden = true;
    resetButton.hidden = zoom === boxes[0];
    showMatchedShare();
  }

  function showMatchedShare() {
    let matched = 0, missed = 0;
    for (let index = state.zoom.index; index < state.zoom.end;) {
      const box = boxes[index];
      if (box.face.matches) matched += box.total;
      else missed += box.self;
      index = box.face.matches ? box.end : index + 1;
    }
    // The rest lies in frames that were left out of the file, and may match too.
    const bound = state.zoom.total - matched - missed > state.zoom.total / 1e5 ? "at least " : "";
    share.textContent = state.isSearching ? `Matched: ${bound}${percent(matched, state.zoom.total)}` : "";
  }

  function applySearch() {
    let pattern = null;
    try {
      pattern = state.search ? new RegExp(state.search, state.ignoresCase ? "i" : "") : null;
    } catch {
      // The field shows it.
    }
    state.isSearching = pattern !== null;
    field.setAttribute("aria-invalid", Boolean(state.search) && !pattern);
    caseButton.setAttribute("aria-pressed", state.ignoresCase);
    for (const face of faces) face.matches = face !== boxes[0].face && Boolean(pattern?.test(face.name));
    for (const box of boxes) box.holdsMatch = false;
    for (const box of [...boxes].reverse()) {
      if (box.parent && (box.face.matches || box.holdsMatch)) box.parent.holdsMatch = true;
    }
  }

  function change(update) {
    Object.assign(state, update);
    applySearch();
    draw();
    const kept = new URLSearchParams();
    if (state.zoom.index) kept.set("zoom", state.zoom.index);
    if (state.search) kept.set("search", state.search);
    if (state.ignoresCase) kept.set("case", "any");
    // A sandboxed frame may not change its address.
    try {
      history.replaceState(null, "", location.href.split("#")[0] + (String(kept) ? "#" + kept : ""));
    } catch {
      // The graph works without it.
    }
  }

  function readAddress() {
    const kept = new URLSearchParams(location.hash.slice(1));
    field.value = kept.get("search") ?? "";
    change({ zoom: boxes[Number(kept.get("zoom"))] ?? boxes[0], search: field.value, ignoresCase: kept.has("case") });
  }

  function describe(box) {
    const { face } = box, whole = boxes[0].total, sign = box.total > box.base ? "+" : "";
    return [
      face.name,
      face.file && face.file + (face.line ? ":" + face.line : ""),
      [face.module, face.kind].filter(Boolean).join(", "),
      `total ${quantity(box.total)} (${percent(box.total, whole)})` +
        (box.samples ? `, ${box.samples.toLocaleString("en")} sample${box.samples === 1 ? "" : "s"}` : ""),
      `self ${quantity(box.self)} (${percent(box.self, whole)})`,
      data.compares && `base ${quantity(box.base)}, change ${sign}${quantity(box.total - box.base)}` +
        (box.base ? ` (${sign}${percent(box.total - box.base, box.base)})` : ""),
    ].filter(Boolean);
  }

  function hover(event) {
    const box = boxOfElement.get(event.target.parentNode);
    tip.hidden = !box;
    if (!box) return;
    tip.replaceChildren();
    for (const line of describe(box)) make(tip, "div", {}, line);
    tip.style.left = "0";
    const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = Math.max(0, Math.min(event.pageX + 12, scrollX + innerWidth - tip.offsetWidth - 24)) + "px";
    tip.style.top = (below ? event.pageY + 18 : event.pageY - tip.offsetHeight - 10) + "px";
  }

  function press(event) {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== field)) {
      event.preventDefault();
      field.focus();
      field.select();
    } else if (event.key === "Escape") {
      field.value = "";
      field.blur();
      change(state.search ? { search: "" } : { zoom: boxes[0] });
    }
  }

  function fitWindow() {
    const height = HEADER + ROW * (data.deepest + 1) + MARGIN;
    // The page is at least a window high, so that there is room for the tip.
    svg.setAttribute("height", Math.max(height, innerHeight - 4));
    svg.setAttribute("width", data.fixedWidth || "100%");
  }

  const bar = make(header, "foreignObject", { x: 0, y: 42, width: "99.2%", height: 26 });
  const controls = make(bar, "div", { id: "controls" });
  const share = make(controls, "span", { id: "matched" });
  const resetButton = make(controls, "button", { id: "unzoom" }, "Reset Zoom");
  const field = make(controls, "input", { id: "search", placeholder: "Search (regular expression)", size: 28 });
  const caseButton = make(controls, "button", { id: "ignorecase", title: "Ignore case" }, "Aa");
  const overlay = make(svg, "foreignObject", { width: "100%", height: "100%", "pointer-events": "none" });
  const tip = make(overlay, "div", { id: "tip", hidden: "" });

  frames.addEventListener("click", ({ target }) => change({ zoom: boxOfElement.get(target.parentNode) ?? state.zoom }));
  resetButton.addEventListener("click", () => change({ zoom: boxes[0] }));
  caseButton.addEventListener("click", () => change({ ignoresCase: !state.ignoresCase }));
  field.addEventListener("input", () => change({ search: field.value }));
  addEventListener("mousemove", hover);
  svg.addEventListener("mouseleave", () => (tip.hidden = true));
  addEventListener("keydown", press);
  addEventListener("resize", () => {
    fitWindow();
    draw();
  });
  addEventListener("hashchange", readAddress);
  addEventListener("scroll", () => header.setAttribute("transform", `translate(0 ${scrollY})`));

  svg.removeAttribute("viewBox");
  fitWindow();
  readAddress();
  if (!data.inverted && window === top) scrollTo(0, svg.getBoundingClientRect().height);
})();
