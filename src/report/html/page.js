"use strict";
// Everything from the profile enters the page as text, never as markup.
const profile = JSON.parse(document.getElementById("profile").textContent);
const ROW_HEIGHT = 19;
const anchorOf = (fileId, line) => `L${fileId}-${line}`;
const anchors = new Set(
  profile.files.flatMap((file) =>
    file.lines.filter((row) => !row.gap).map((row) => anchorOf(file.id, row.line)),
  ),
);

function add(parent, tag, className = "", text = "") {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  element.textContent = text;
  return element;
}

function drawMemory(parent) {
  const top = Math.max(0, ...profile.memory);
  if (!top) return;
  const figure = add(parent, "figure");
  const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = figure.appendChild(shape("svg"));
  const last = profile.memory.length - 1;
  svg.setAttribute("viewBox", `0 0 ${last} 100`);
  svg.setAttribute("preserveAspectRatio", "none");
  const points = profile.memory.map((bytes, step) => `${step},${100 - (100 * bytes) / top}`);
  svg.appendChild(shape("polygon")).setAttribute("points", `0,100 ${points.join(" ")} ${last},100`);
  add(figure, "figcaption", "", "Memory over time");
}

function drawHeader() {
  document.title = `pytop: ${profile.title}`;
  const header = add(document.body, "header");
  const words = add(header, "div");
  add(words, "h1", "", document.title);
  for (const remark of profile.remarks) add(words, "p", remark.warning ? "warning" : "", remark.text);
  drawMemory(header);
}

function drawWhere(line, row, prefix = "") {
  const anchor = anchorOf(row.file, row.line);
  if (anchors.has(anchor)) add(add(line, "td", "where", prefix), "a", "", row.where).href = `#${anchor}`;
  else add(line, "td", "where", prefix + row.where);
}

function drawRow(body, row, columns, file) {
  const line = add(body, "tr", row.hot ? "hot" : "");
  for (const column of columns) add(line, "td", column.name, row.cells?.[column.index] ?? "");
  if (file) {
    add(line, "td", "line", row.gap ? "..." : row.line);
    if (!row.gap) line.id = anchorOf(file.id, row.line);
  } else {
    drawWhere(line, row);
  }
  add(line, "td", "text", row.text);
}

// `file` is given for annotated source, whose rows have numbers in place of links.
function drawTable(parent, rows, { extra, textTitle, file }) {
  const columns = profile.columns
    .map((column, index) => ({ ...column, index }))
    .filter((column) => column.measured && (column.usual || column.name === extra));
  const table = add(add(parent, "div", "scroll"), "table");
  const titles = add(add(table, "thead"), "tr");
  const body = add(table, "tbody");
  const fill = (ordered) => {
    body.replaceChildren();
    for (const row of ordered) drawRow(body, row, columns, file);
  };
  const addTitle = (className, title, help, compare) => {
    const cell = add(titles, "th", className, title);
    cell.title = help;
    cell.tabIndex = 0;
    cell.onkeydown = (event) => event.key === "Enter" && cell.click();
    cell.onclick = () => {
      const inverted = cell.getAttribute("aria-sort") === "descending";
      for (const other of titles.children) other.removeAttribute("aria-sort");
      if (compare) cell.setAttribute("aria-sort", inverted ? "ascending" : "descending");
      fill(compare ? [...rows].sort((a, b) => (inverted ? compare(a, b) : compare(b, a))) : rows);
    };
  };
  for (const { name, title, help, index } of columns) {
    addTitle(name, title, help, (a, b) => (a.keys?.[index] ?? 0) - (b.keys?.[index] ?? 0));
  }
  addTitle(file ? "line" : "where", file ? "LINE" : "WHERE", "back to the first order");
  addTitle("text", textTitle, "back to the first order");
  fill(rows);
}

function drawList(parent, { parts, lines }) {
  if (parts) add(parent, "p", "", parts);
  if (!lines.length) return;
  const body = add(add(add(parent, "div", "scroll"), "table"), "tbody");
  for (const row of lines) {
    const line = add(body, "tr");
    add(line, "td", "res", row.amount);
    drawWhere(line, row, row.firstTouch ? "first touched by " : "");
    add(line, "td", "text", row.text);
    for (const path of row.paths) {
      const callers = add(body, "tr");
      add(callers, "td");
      add(callers, "td", "text callers", path).colSpan = 2;
    }
  }
}

// Each kind shows its first rows, and the rest on request.
function drawLabels(parent, { columns, kinds }) {
  const table = add(add(parent, "div", "scroll"), "table");
  const titles = add(add(table, "thead"), "tr");
  for (const { title, help } of columns) add(titles, "th", "", title).title = help;
  add(titles, "th", "text", "LABEL");
  for (const { title, rows, more } of kinds) {
    const body = add(table, "tbody");
    const addNote = (className, text) => {
      const cell = add(add(body, "tr"), "td", `text ${className}`, text);
      cell.colSpan = columns.length + 1;
      return cell;
    };
    const fill = (shown) => {
      body.replaceChildren();
      addNote("kind", title);
      for (const { cells, depth, name } of shown) {
        const line = add(body, "tr");
        for (const cell of cells) add(line, "td", "", cell);
        add(line, "td", "text", "  ".repeat(depth) + name);
      }
      const left = rows.length - shown.length + more;
      if (shown.length < rows.length) {
        add(addNote("", ""), "button", "", `${left} more`).onclick = () => fill(rows);
      } else if (left) {
        addNote("callers", `... ${left} more`);
      }
    };
    fill(rows.filter((row) => row.first));
  }
}

function drawFrames(graph, nodes, zoom) {
  const [zoomDepth, left, width] = zoom;
  let deepest = 0;
  graph.replaceChildren();
  for (const node of nodes) {
    const [depth, offset, total, name, where, kind, amount] = node;
    const from = Math.max(offset, left);
    const to = Math.min(offset + total, left + width);
    if (to <= from) continue;
    const label = name === where ? name : `${name} ${where}`;
    const frame = add(graph, "div", depth ? kind : "library", label);
    frame.title = `${label}\n${amount}, ${((100 * total) / nodes[0][2]).toFixed(1)}%`;
    frame.style.top = `${depth * ROW_HEIGHT}px`;
    frame.style.left = `${(100 * (from - left)) / width}%`;
    frame.style.width = `${(100 * (to - from)) / width}%`;
    frame.style.opacity = depth < zoomDepth ? 0.55 : 1;
    frame.onclick = () => drawFrames(graph, nodes, node);
    deepest = Math.max(deepest, depth);
  }
  graph.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
}

function drawFlame(parent) {
  const choices = add(parent, "div");
  const graph = add(parent, "div", "flame");
  for (const { title, nodes } of profile.flames) {
    const button = add(choices, "button", "", title);
    button.onclick = () => {
      for (const other of choices.querySelectorAll("button")) {
        other.setAttribute("aria-pressed", other === button);
      }
      drawFrames(graph, nodes, nodes[0]);
    };
  }
  choices.firstChild.click();
  const keys = { label: "label", native: "native", library: "library", yours: "your code" };
  for (const [kind, label] of Object.entries(keys)) add(choices, "span", `key ${kind}`, label);
}

function section(id, title) {
  const element = add(document.body, "section");
  element.id = id;
  add(element, "h2", "", title);
  return element;
}

drawHeader();
if (profile.labels.kinds.length) drawLabels(section("labels", "Labels"), profile.labels);
drawTable(section("lines", "Lines"), profile.lines, { extra: "peak", textTitle: "SOURCE" });
for (const list of [...profile.gpu, ...profile.resident]) drawList(section(list.id, list.title), list);
drawFlame(section("flame", "Flame graph"));
drawTable(section("functions", "Functions"), profile.functions, {
  extra: "total",
  textTitle: "FUNCTION",
});
for (const file of profile.files) {
  const share = Math.round(100 * file.share);
  const element = section(`file-${file.id}`, `${file.path}: ${share}% of the time`);
  if (file.note) add(element, "p", "warning", file.note);
  drawTable(element, file.lines, { textTitle: "SOURCE", file });
}
