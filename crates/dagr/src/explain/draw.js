// Draws the panels. Whatever has a `data-line` came from that line of IR. Text is only ever set as text.

const byId = id => document.getElementById(id);
const ROW = 17,
  COLUMN = 46,
  MAX_REWRITES = 300;
let zoom = 1;

function make(parent, tag, attributes = {}, text = "") {
  const isSvg = tag === "svg" || parent instanceof SVGElement;
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => value == null || element.setAttribute(name, value));
  element.textContent = text;
  return parent.appendChild(element);
}

// A row is its text, its line, and its block if that is not `owner`.
function list(parent, rows, owner) {
  for (const [text, line, block] of rows)
    make(parent, "div", { class: "row", "data-line": line, "data-block": block ?? owner }, text);
}

// For each stage, its nodes by name.
const indices = data.graphs.map(graph => new Map(graph.blocks.flat().map(node => [node.name, node])));

function drawGraph(parent, stage, block) {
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
  const scale = zoom * Math.max(0.75, Math.min(1, (parent.clientWidth - 16) / size.width));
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
function drawRanges(parent, block) {
  const [rows, ranges, columns] = [data.allocated[block], data.ranges[block], []],
    both = make(parent, "div");
  const rank = ([, place, isSpilled]) => (place === "no place" ? 2 : Number(isSpilled));
  const sorted = ranges.toSorted(
    (a, b) => rank(a) - rank(b) || a[1].localeCompare(b[1], "en", { numeric: true }) || a[3] - b[3],
  );
  list(make(both, "div", { class: "listing" }), rows, block);
  const chart = make(both, "div"),
    headings = make(chart, "svg", { class: "headings", height: ROW }),
    svg = make(chart, "svg", { height: ROW * rows.length });
  for (const range of sorted) {
    const [value, place, , start, end, line] = range;
    let column = columns.findLastIndex(it => it.place === place && it.end <= start);
    if (column < 0) {
      column = columns.push({ place }) - 1;
      const heading = rank(range) === 2 ? "remade" : place.replace(/[[\]]/g, "");
      make(headings, "text", { x: COLUMN * (column + 0.5), y: 12 }, heading);
    }
    columns[column].end = end;
    const bar = make(svg, "g", { class: ["held", "spilled", "remade"][rank(range)], "data-line": line }),
      y = ROW * start;
    make(bar, "title", {}, `${value}: ${place}${line === null ? "" : `\n${data.ir[line].trim()}`}`);
    make(bar, "rect", { x: COLUMN * column + 2, y: y + 1, width: COLUMN - 4, height: ROW * (end - start) - 2, rx: 3 });
    make(bar, "text", { x: COLUMN * (column + 0.5), y: y + 12 }, value);
  }
  [headings, svg].forEach(it => it.setAttribute("width", COLUMN * columns.length + 4));
}

function drawRewrites(lines, subject) {
  const parent = byId("rewrites"),
    rewrites = data.rewrites.filter(([, , line]) => lines.has(line));
  byId("rewrites-title").textContent = `Rules that fired for ${subject}: ${rewrites.length}`;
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

function drawBlock(block) {
  document.querySelectorAll(".graph, #schedule, #ranges").forEach(panel => panel.replaceChildren());
  document.querySelectorAll(".graph").forEach((panel, stage) => drawGraph(panel, stage, block));
  list(byId("schedule"), data.schedule[block] ?? [["The allocator added this block, for moves on an edge."]], block);
  drawRanges(byId("ranges"), block);
}

// Says why a line has no instructions, with a link to each line that has its work.
function drawNote(fate) {
  byId("note").replaceChildren(fate?.words ?? "");
  for (const line of fate?.lines ?? []) make(byId("note"), "button", { "data-line": line }, data.ir[line].trim());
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
    data[decisions].forEach(([text, isDone]) =>
      make(byId(decisions), "div", { class: isDone ? "row done" : "row" }, text),
    );
}
