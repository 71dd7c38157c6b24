// Keeps the choice of a block and a line, which the mouse, the keyboard, the search and the address can make.

const ZOOM_STEP = 1.25;
let block = -1,
  chosen = null,
  lastMatch = -1;

const clamp = (number, low, high) => Math.max(low, Math.min(number, high));

function reveal(panel, element) {
  const [outer, inner] = [panel, element].map(it => it.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom - 16)
    panel.scrollTop += inner.top - outer.top - outer.height / 3;
  const isBeside = inner.left < outer.left || inner.right > outer.right;
  if (element instanceof SVGElement && isBeside)
    panel.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}

// What a panel is to have in view: the line, best in this block, or what it leads to, or else the block's start.
function focusOf(panel) {
  const here = `[data-block="${block}"]`;
  const selectors = [`.row.chosen${here}`, ".row.chosen", ".chosen", `.related${here}`, ".related"];
  if (panel.id === "assembly") selectors.push(here);
  if (panel.id === "ir") selectors.push(`[data-line="${blockHeads[block]}"]`);
  return selectors.map(selector => panel.querySelector(selector)).find(Boolean);
}

// `clicked` stays where it is.
function show(number, line, clicked) {
  if (number !== block) drawBlock(number);
  [block, chosen] = [number, line];
  byId("block").value = block;
  const fate = line === null ? null : fateOf(line);
  drawNote(fate);
  drawRewrites(line === null ? allLines[block] : new Set([line]), line === null ? "this block" : "this line");
  const related = new Set([...data.folds.filter(pair => pair.includes(line)).flat(), ...(fate?.lines ?? [])]);
  related.delete(line);
  for (const element of document.querySelectorAll("main .chosen, main .related"))
    element.classList.remove("chosen", "related");
  for (const panel of document.querySelectorAll("section > div:not(#rewrites)")) {
    const mark = (it, kind) =>
      panel.querySelectorAll(`[data-line="${it}"]`).forEach(found => found.classList.add(kind));
    related.forEach(it => mark(it, "related"));
    mark(line, "chosen");
    const focus = focusOf(panel);
    if (focus && !panel.contains(clicked ?? null)) reveal(panel, focus);
  }
}

function choose(number, line, clicked) {
  const address = `#block=${number}${line === null ? "" : `&line=${line}`}`;
  if (number !== block || line !== chosen) history.pushState(null, "", address);
  show(number, line, clicked);
}

function showAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const read = (name, list) => (Object.hasOwn(list, parseInt(fields.get(name))) ? parseInt(fields.get(name)) : null);
  show(read("block", data.allocated) ?? 0, read("line", data.ir));
}

function chooseLine(line, preferred = block, clicked) {
  choose(blockOfLine(fateOf(line)?.lines[0] ?? line, preferred), line, clicked);
}

function chooseElement(element) {
  const [line, owner] = [element.dataset.line, element.dataset.block].map(it => (it === undefined ? null : Number(it)));
  // Code that was copied from another block, or merged with its code, is shown where it comes from.
  if (line !== null && !allLines[owner]?.has(line)) chooseLine(line, owner ?? block, element);
  else if (owner !== null) choose(owner, line, element);
}

// Goes to the next row of IR or of assembly that has the words.
function search(step) {
  const words = byId("search").value.toLowerCase();
  const rows = [...document.querySelectorAll("#ir .row, #assembly .row:is([data-line], [data-block])")];
  const matches = rows.filter(row => words && row.textContent.toLowerCase().includes(words));
  lastMatch = matches.length > 0 ? (Math.max(lastMatch + step, -1) + matches.length) % matches.length : -1;
  byId("matches").textContent = matches.length > 0 ? `${lastMatch + 1} of ${matches.length}` : "no match";
  if (matches.length === 0) return;
  chooseElement(matches[lastMatch]);
  reveal(matches[lastMatch].parentElement, matches[lastMatch]);
}

function redraw() {
  drawBlock(block);
  show(block, chosen);
}

function zoomBy(factor) {
  zoom = clamp(zoom * factor, 0.1, 4);
  redraw();
}

const stepBlock = step => choose(clamp(block + step, 0, data.allocated.length - 1), null);
const stepLine = step => chooseLine(clamp((chosen ?? blockHeads[block]) + step, 0, data.ir.length - 1));

const KEYS = {
  ArrowDown: () => stepLine(1),
  ArrowUp: () => stepLine(-1),
  ArrowRight: () => stepBlock(1),
  ArrowLeft: () => stepBlock(-1),
  Escape: () => choose(block, null),
  "/": () => byId("search").select(),
  "+": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
};

document.onkeydown = event => {
  const isForBrowser = event.ctrlKey || event.altKey || event.metaKey || event.target.matches?.("select");
  if (event.target === byId("search")) {
    if (event.key === "Enter") search(event.shiftKey ? -1 : 1);
    if (event.key === "Escape") event.target.blur();
  } else if (KEYS[event.key] && !isForBrowser) {
    event.preventDefault();
    KEYS[event.key]();
  }
};
document.body.onclick = ({ target }) => {
  const element = target.closest("[data-line], [data-block]");
  if (element) chooseElement(element);
  if (target.matches("h2")) {
    target.parentElement.classList.toggle("large");
    redraw();
  }
};
for (const panel of document.querySelectorAll(".graph")) {
  panel.onwheel = event => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomBy(event.deltaY < 0 ? ZOOM_STEP : 1 / ZOOM_STEP);
  };
}
byId("search").oninput = () => (lastMatch = -1);
byId("block").onchange = event => choose(Number(event.target.value), null);
byId("previous").onclick = KEYS.ArrowLeft;
byId("next").onclick = KEYS.ArrowRight;
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
window.onhashchange = showAddress;

if (data.passes.length > 0) drawOptimizer();
document.title = byId("name").textContent = `@${data.name}`;
list(byId("ir"), data.ir.map((text, line) => [text, line]));
list(byId("assembly"), data.assembly);
blockNames.forEach((name, number) => make(byId("block"), "option", { value: number }, `${name} · block${number}`));
showAddress();
