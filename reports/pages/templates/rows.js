// Tables that the page draws from packed columns. Symbols and sectors enter the page only as text nodes.
const FIRST_ROWS = 50;
const LONG_HEADING = 24; // letters
const byId = (id) => document.getElementById(id);

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of [children].flat()) made.append(child);
  return made;
}

function button(label, onclick) {
  return element("button", label, { type: "button", onclick });
}

// A format for numbers. NaN shows as a dash, and what rounds to zero has no sign.
function numberFormat(options) {
  const format = new Intl.NumberFormat("en-US", options);
  return (value) => (Number.isFinite(value) ? format.format(value).replace("-", "−") : "–");
}
const TWO_DECIMALS = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
const signedPercent = numberFormat({ style: "percent", signDisplay: "exceptZero", ...TWO_DECIMALS });
const percent = numberFormat({ style: "percent", ...TWO_DECIMALS });
const signedNumber = numberFormat({ maximumSignificantDigits: 4, signDisplay: "exceptZero" });
const signedMoney = numberFormat({ maximumFractionDigits: 0, signDisplay: "exceptZero" });
const amount = numberFormat({ maximumFractionDigits: 2, signDisplay: "negative" });

// The reverse of `pack` in packing.py: a Float32Array for each column.
async function unpack({ columns, bytes }) {
  const text = atob(bytes);
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = planes.length / 4;
  const joined = new Uint8Array(planes.length);
  for (let plane = 0; plane < 4; plane++) {
    for (let at = 0; at < count; at++) joined[4 * at + plane] = planes[plane * count + at];
  }
  const numbers = new Float32Array(joined.buffer);
  const rows = count / columns.length;
  return Object.fromEntries(columns.map((name, at) => [name, numbers.subarray(at * rows, (at + 1) * rows)]));
}

// The rows of an unpacked table that have the values in `wanted`, each as an object.
function rowsWhere(table, wanted) {
  const [[name, value], ...others] = Object.entries(wanted);
  const rows = [];
  for (let at = table[name].indexOf(value); at >= 0; at = table[name].indexOf(value, at + 1)) {
    if (!others.every(([other, itsValue]) => table[other][at] === itsValue)) continue;
    rows.push(Object.fromEntries(Object.keys(table).map((column) => [column, table[column][at]])));
  }
  return rows;
}

// Rows in the order of one field, with those that lack it last.
function sortedBy(rows, field, descending) {
  const lacks = (row) => row[field] === undefined || Number.isNaN(row[field]);
  const order = (a, b) => (a[field] < b[field] ? -1 : a[field] > b[field] ? 1 : 0);
  return [...rows].sort((a, b) => lacks(a) - lacks(b) || (descending ? order(b, a) : order(a, b)));
}

// A table that sorts by any heading. A column has a heading, a field, and may have a `format` for numbers or a `cell`.
function rowsTable(rows, columns, limit = FIRST_ROWS) {
  const body = element("tbody");
  const more = element("p", `The first ${limit} of ${rows.length} rows. `, { className: "more note" });
  const className = (column) => (column.format ? "number" : "");
  const content = (column, row) => column.cell?.(row) ?? column.format?.(row[column.field]) ?? row[column.field];

  function fill() {
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) {
      const cell = (column, at) => element(at ? "td" : "th", content(column, row), { className: className(column) });
      body.append(element("tr", columns.map(cell)));
    }
    more.hidden = rows.length <= limit;
  }

  function heading(column) {
    const cell = element("th", [], { className: className(column), scope: "col" });
    const sort = () => {
      const descending = cell.ariaSort === "ascending";
      for (const other of cell.parentNode.children) other.ariaSort = null;
      cell.ariaSort = descending ? "descending" : "ascending";
      rows = sortedBy(rows, column.field, descending);
      fill();
    };
    cell.classList.toggle("wordy", column.heading.length > LONG_HEADING);
    cell.append(column.field ? button(column.heading, sort) : column.heading);
    return cell;
  }

  const table = element("table", [element("thead", element("tr", columns.map(heading))), body], { className: "pinned" });
  const box = element("div", table, { className: "scroll rows", tabIndex: 0 });
  const showAll = () => {
    limit = rows.length;
    fill();
    box.focus();
  };
  more.append(button("Show all", showAll));
  overflowWatcher.observe(table);
  fill();
  return [box, more];
}

// Calls `draw` now and after each change. The choices are kept in the history, so that Back returns to them.
function followControls(ids, draw) {
  for (const id of ids) {
    if (history.state?.[id] !== undefined) byId(id).value = history.state[id];
    byId(id).addEventListener("input", () => {
      draw(id);
      history.replaceState({ ...history.state, [id]: byId(id).value }, "");
    });
  }
  draw();
}

// Unlike navigator.clipboard, this also works on a page that is served without https.
function copyText(text) {
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", put);
  const copied = document.execCommand("copy");
  removeEventListener("copy", put);
  return copied;
}
