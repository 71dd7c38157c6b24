// Places the nodes of a graph in rows, with each as late as its users allow.

const LETTER = 6.7,
  LINE = 13,
  ACROSS = 12,
  DOWN = 20,
  MAX_LETTERS = 26,
  MAX_LINES = 4;

// Breaks a label after spaces, and cuts one that is very long.
function wrap(label) {
  const lines = [""];
  for (const word of label.split(/(?<= )|(?=\()/)) {
    if (lines.at(-1) && lines.at(-1).length + word.trimEnd().length > MAX_LETTERS) lines.push("");
    lines[lines.length - 1] += word;
  }
  const cut = line => (line.length > 2 * MAX_LETTERS ? line.slice(0, 2 * MAX_LETTERS) + "…" : line.trimEnd());
  return lines
    .slice(0, MAX_LINES)
    .map((line, index) => cut(line) + (index + 1 === MAX_LINES && lines[MAX_LINES] ? "…" : ""));
}

// Every node comes after its inputs. Gives each a box, and returns the size of the whole.
function layOut(nodes) {
  const rows = [];
  for (const node of nodes) {
    node.lines = wrap(node.text);
    node.width = LETTER * Math.max(...node.lines.map(line => line.length)) + 10;
    node.height = LINE * node.lines.length + 6;
    node.users = [];
    node.sources.forEach(([source]) => source.users.push(node));
  }
  for (const node of nodes.toReversed()) {
    node.row = node.users.reduce((row, user) => Math.max(row, user.row + 1), 0);
    (rows[node.row] ??= []).push(node);
  }
  // From the bottom up, each goes over the middle of its users, and then neighbours are pushed apart.
  let left = 0,
    right = 0;
  for (const row of rows) {
    row.reverse().forEach(node => (node.aim = node.users.reduce((sum, user) => sum + user.x / node.users.length, 0)));
    row.sort((a, b) => a.aim - b.aim);
    let edge = -Infinity,
      drift = 0;
    for (const node of row) {
      node.x = Math.max(node.aim, edge + node.width / 2);
      edge = node.x + node.width / 2 + ACROSS;
      drift += (node.x - node.aim) / row.length;
    }
    for (const node of row) {
      node.x -= drift;
      left = Math.min(left, node.x - node.width / 2);
      right = Math.max(right, node.x + node.width / 2);
    }
  }
  let y = 4;
  for (const row of rows.toReversed()) {
    row.forEach(node => Object.assign(node, { x: node.x - left + ACROSS * 2, y }));
    y += row.reduce((most, node) => Math.max(most, node.height), 0) + DOWN;
  }
  return { width: right - left + ACROSS * 4, height: y };
}

// A link that skips rows bows out, so that it does not hide behind the nodes between.
function route(from, to, link) {
  const shift = { data: 0, chain: 9, glue: -9 }[link];
  const [x1, y1, x2, y2] = [from.x + shift, from.y + from.height, to.x + shift, to.y];
  const bow =
    from.row - to.row > 1 && Math.abs(x1 - x2) < 60
      ? (link === "data" ? -1 : 1) * Math.min(130, 70 + (y2 - y1) / 4)
      : 0;
  return `M${x1} ${y1}C${x1 + bow} ${y1 + DOWN} ${x2 + bow} ${y2 - DOWN} ${x2} ${y2}`;
}
