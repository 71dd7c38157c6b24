// Draws one block at a time. Whatever has a `data-line` came from that line of IR. Text is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const ROW = 17,
  COLUMN = 46,
  MAX_REWRITES = 300;
let block = -1,
  chosen = null;

function make(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => value == null || element.setAttribute(name, value));
  element.textContent = text;
  return parent.appendChild(element);
}

function list(parent, rows, owner) {
  rows.forEach(([text, line]) => make(parent, "div", { class: "row", "data-line": line, "data-block": owner }, text));
}

// For each stage, its nodes by name.
const indices = data.graphs.map(graph => new Map(graph.blocks.flat().map(node => [node.name, node])));

function drawGraph(parent, stage) {
  const nodes = new Map(),
    titled = node => (stage === 3 ? node.label : `${node.name}: ${node.label}`);
  for (const node of data.graphs[stage].blocks[block] ?? []) {
    for (const [name] of node.inputs.filter(([name]) => !nodes.has(name))) {
      const known = indices[stage].get(name),
        text = stage === 3 && known ? (known.label.match(/v\w*\d+/)?.[0] ?? name) : name;
      nodes.set(name, {
        text,
        title: known ? titled(known) : "a parameter",
        line: known?.line,
        sources: [],
        isOutside: true,
      });
    }
    const sources = node.inputs.map(([name, link]) => [nodes.get(name), link]);
    nodes.set(node.name, { text: titled(node), title: titled(node), line: node.line, sources });
  }
  const all = [...nodes.values()],
    size = layOut(all);
  // It shrinks to fit its panel, but not so far that it cannot be read.
  const scale = Math.max(0.75, Math.min(1, (parent.clientWidth - 16) / size.width));
  const svg = make(parent, "svg", {
    width: size.width * scale,
    height: size.height * scale,
    viewBox: `0 0 ${size.width} ${size.height}`,
  });
  all.forEach(node =>
    node.sources.forEach(([from, link]) => make(svg, "path", { class: link, d: route(from, node, link) })),
  );
  for (const { x, y, width, height, line, lines, title, isOutside } of all) {
    const group = make(svg, "g", {
      class: isOutside ? "outside" : null,
      "data-line": line,
      "data-block": isOutside ? null : block,
    });
    make(group, "title", {}, title);
    make(group, "rect", { x: x - width / 2, y, width, height, rx: 4 });
    lines.forEach((text, index) => make(group, "text", { x, y: y + LINE * (index + 1) }, text));
  }
}

// A column for each register or slot, and in it a bar for each value that it holds.
function drawRanges(parent) {
  const [rows, ranges, columns] = [data.allocated[block], data.ranges[block], []],
    both = make(parent, "div");
  const rank = ([, place, isSpilled]) => (place === "no place" ? 2 : Number(isSpilled));
  const sorted = ranges.toSorted(
    (a, b) => rank(a) - rank(b) || a[1].localeCompare(b[1], "en", { numeric: true }) || a[3] - b[3],
  );
  list(make(both, "div", { class: "listing" }), rows, block);
  const svg = make(both, "svg", { height: ROW * (rows.length + 1) });
  for (const range of sorted) {
    const [value, place, , start, end] = range;
    let column = columns.findLastIndex(it => it.place === place && it.end <= start);
    if (column < 0) {
      column = columns.push({ place }) - 1;
      make(
        svg,
        "text",
        { x: COLUMN * (column + 0.5), y: 12 },
        rank(range) === 2 ? "remade" : place.replace(/[[\]]/g, ""),
      );
    }
    columns[column].end = end;
    const bar = make(svg, "g", { class: ["held", "spilled", "remade"][rank(range)] }),
      y = ROW * (start + 1);
    make(bar, "title", {}, `${value}: ${place}`);
    make(bar, "rect", { x: COLUMN * column + 2, y: y + 1, width: COLUMN - 4, height: ROW * (end - start) - 2, rx: 3 });
    make(bar, "text", { x: COLUMN * (column + 0.5), y: y + 12 }, value);
  }
  svg.setAttribute("width", COLUMN * columns.length + 4);
}

function drawRewrites(lines) {
  const parent = byId("rewrites"),
    rewrites = data.rewrites.filter(([, , line]) => lines.has(line));
  byId("rewrites-title").textContent =
    `Rules that fired for ${chosen === null ? "this block" : "this line"}: ${rewrites.length}`;
  parent.replaceChildren();
  for (const [stage, number, line] of rewrites.slice(0, MAX_REWRITES)) {
    const { name, place, tested, text } = data.rules[number],
      entry = make(parent, "div", { class: "rewrite", "data-line": line });
    make(entry, "b", {}, name);
    make(entry, "span", { class: tested ? "tested" : "proved" }, tested ? `tested only: ${tested}` : "proved");
    make(entry, "span", {}, `${stage}, ${place}`);
    make(entry, "pre", {}, text);
  }
  if (rewrites.length > MAX_REWRITES) make(parent, "div", { class: "note" }, "Choose a line to see the others.");
}

const linesOf = number =>
  new Set([
    ...data.graphs.flatMap(graph => (graph.blocks[number] ?? []).map(node => node.line)),
    ...data.allocated[number].map(([, line]) => line),
  ]);

function drawBlock() {
  byId("block").value = block;
  document.querySelectorAll(".graph, #schedule, #ranges").forEach(panel => panel.replaceChildren());
  document.querySelectorAll(".graph").forEach(drawGraph);
  list(
    byId("schedule"),
    data.schedule[block] ?? [["The allocator added this block, for moves on an edge.", null]],
    block,
  );
  drawRanges(byId("ranges"));
}

function reveal(panel, element) {
  const [outer, inner] = [panel, element].map(it => it.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom - 16)
    panel.scrollTop += inner.top - outer.top - outer.height / 3;
  const isBeside = inner.left < outer.left || inner.right > outer.right;
  if (element instanceof SVGElement && isBeside)
    panel.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}

function show(number, line) {
  const isNew = number !== block;
  [block, chosen] = [number, line];
  if (isNew) drawBlock();
  const related = new Set(data.folds.filter(pair => pair.includes(line)).flat());
  drawRewrites(line === null ? linesOf(block) : new Set([line, ...related]));
  document
    .querySelectorAll("main .chosen, main .related")
    .forEach(element => element.classList.remove("chosen", "related"));
  const first = line ?? Math.min(...[...linesOf(block)].filter(it => it > 0));
  for (const panel of document.querySelectorAll("section > div:not(#rewrites)")) {
    const find = it => panel.querySelectorAll(`[data-line="${it}"]`);
    related.forEach(it => it === line || find(it).forEach(element => element.classList.add("related")));
    find(line).forEach(element => element.classList.add("chosen"));
    const target =
      (line !== null || ["ir", "assembly"].includes(panel.id)) && (find(first)[0] ?? panel.querySelector(".related"));
    if (target) reveal(panel, target);
  }
}

// A pass that has changed nothing has no lines of its own.
function drawPass(index) {
  const [, lines] = data.passes.slice(0, index + 1).findLast(([, lines]) => lines);
  byId("after-pass").replaceChildren();
  list(
    byId("after-pass"),
    lines.map(text => [text]),
  );
}

function drawOptimizer() {
  document.querySelector("main").classList.add("optimized");
  data.passes.forEach(([name, lines], index) =>
    make(byId("pass"), "option", { value: index }, `${index + 1}. ${name}${lines ? "" : " (no change)"}`),
  );
  byId("pass").onchange = event => drawPass(Number(event.target.value));
  drawPass(0);
  for (const decisions of ["calls", "loops"])
    data[decisions].forEach(([text, isDone]) => make(byId(decisions), "div", { class: isDone ? "row done" : "row" }, text));
}

if (data.passes.length > 0) drawOptimizer();
document.title = byId("name").textContent = `@${data.name}`;
list(
  byId("ir"),
  data.ir.map((text, line) => [text, line]),
);
list(byId("assembly"), data.assembly);
data.allocated.forEach((_, number) => make(byId("block"), "option", { value: number }, `block${number}`));
byId("block").onchange = event => show(Number(event.target.value), null);
byId("previous").onclick = () => show(Math.max(block - 1, 0), null);
byId("next").onclick = () => show(Math.min(block + 1, data.allocated.length - 1), null);
document.querySelector("main").onclick = ({ target }) => {
  if (target.matches("h2")) {
    target.parentElement.classList.toggle("large");
    drawBlock();
    return show(block, chosen);
  }
  const element = target.closest("[data-line]");
  if (!element) return;
  const line = Number(element.dataset.line),
    hasLine = number => linesOf(number).has(line);
  const owner =
    element.dataset.block ?? (hasLine(block) ? block : data.allocated.findIndex((_, number) => hasLine(number)));
  show(owner < 0 ? block : Number(owner), line === chosen ? null : line);
};
show(0, null);
