// Ties lines of IR, blocks and instructions together.

const data = JSON.parse(document.getElementById("data").textContent);
const NAME = String.raw`"[^"]*"|[-\w.$]+`;
const MAX_LEADS = 3;

const labelOf = line => data.ir[line].match(`^\\s*(${NAME}):`)?.[1];
const isOnlyLabel = line => new RegExp(`^\\s*(${NAME}):\\s*(;.*)?$`).test(data.ir[line]);

// For each line, the line that has the label of its block of IR, or else the function's first.
const heads = [];
data.ir.forEach((_, line) => heads.push(line === 0 || labelOf(line) ? line : heads[line - 1]));

// For each block, the lines that it has instructions for, and those that it has anything for at any stage.
const placedLines = data.allocated.map(rows => new Set(rows.map(([, line]) => line)));
const allLines = placedLines.map(
  (lines, block) => new Set([...data.graphs.flatMap(graph => graph.blocks[block] ?? []).map(it => it.line), ...lines]),
);
const linesWithCode = new Set(data.assembly.map(([, line]) => line));

// A block is named after the block of IR that has its last instruction. Lowering may make several of one.
const blockHeads = data.allocated.map(
  (rows, block) => heads[data.graphs[0].blocks[block]?.at(-1)?.line ?? rows.at(-1)?.[1] ?? 0],
);
const timesNamed = new Map();
const blockNames = blockHeads.map(head => {
  timesNamed.set(head, (timesNamed.get(head) ?? 0) + 1);
  return (labelOf(head) ?? "entry") + (timesNamed.get(head) > 1 ? ` (${timesNamed.get(head)})` : "");
});

// The block that best shows a line, which is `preferred` if that has instructions for it.
function blockOfLine(line, preferred) {
  const own = blockHeads.indexOf(heads[line]);
  for (const lines of isOnlyLabel(line) ? [] : [placedLines, allLines]) {
    const found = [preferred, own].find(block => lines[block]?.has(line)) ?? lines.findIndex(it => it.has(line));
    if (found >= 0) return found;
  }
  return own >= 0 ? own : preferred;
}

function usersOf(line) {
  const name = data.ir[line].match(`^\\s*(%(?:${NAME}))\\s*=`)?.[1];
  const uses = (text, other) => other !== line && text.match(new RegExp(`%(?:${NAME})`, "g"))?.includes(name);
  return data.ir.flatMap((text, other) => (uses(text, other) ? [other] : []));
}

const partners = (pairs, line) => pairs.filter(([from, to]) => from === line && to !== line).map(([, to]) => to);
const mergedInto = line => partners(data.merges, line).filter(it => it !== null);
const foldedInto = line => partners(data.folds, line);

// The nearest lines that have instructions, from some lines on.
function leadsFrom(start) {
  const seen = new Set(start);
  const found = [];
  for (const line of seen) {
    if (found.length === MAX_LEADS) break;
    if (linesWithCode.has(line)) found.push(line);
    else nextLines(line).forEach(it => seen.add(it));
  }
  return found;
}

const nextLines = line => [mergedInto, foldedInto, usersOf].map(find => find(line)).find(it => it.length > 0) ?? [];

// What has become of a line that has no instruction, or null for any other.
function fateOf(line) {
  if (linesWithCode.has(line) || /^\s*(define |[;}]|$)/.test(data.ir[line])) return null;
  if (isOnlyLabel(line))
    return blockHeads.includes(line) ? null : { words: "This block is never reached, or only jumps on.", lines: [] };
  const lines = leadsFrom(nextLines(line));
  if (lines.length === 0) return { words: "This line needs no instruction.", lines };
  if (mergedInto(line).length > 0) return { words: "This line was merged into another that has its value:", lines };
  if (foldedInto(line).length > 0) return { words: "This line was folded into the instruction of:", lines };
  if (partners(data.merges, line).includes(null)) return { words: "This line is a constant, which goes to:", lines };
  return { words: "This line needs no instruction of its own. Its value goes to:", lines };
}
