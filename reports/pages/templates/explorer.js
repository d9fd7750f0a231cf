// The searchable table of stocks. Symbols and sectors enter the page only as text nodes.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("signals").textContent);
const PAGE = 50;
const PEERS_SHOWN = 4;
let limit = PAGE;
let chosen = null;

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[children].flat());
  return made;
}

function percent(units) {
  const value = (100 * units) / data.unit;
  return (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(2) + "%";
}

function stockAt(rebalance, row) {
  const [stock, depth] = [rebalance.stock[row], rebalance.depth[row]];
  return {
    stock,
    date: rebalance.date,
    symbol: data.symbols[stock],
    sector: data.sectors[stock],
    cluster: rebalance.cluster[row],
    rank: rebalance.rank[row],
    observed: rebalance.observed[row],
    score: rebalance.score[row],
    pool: Math.abs(depth) <= byId("threshold").selectedIndex ? "" : depth > 0 ? "buy" : "sell",
  };
}

function link(row) {
  const onclick = () => {
    chosen = row.stock;
    draw();
    byId("stock").scrollIntoView({ block: "nearest" });
  };
  return element("button", row.symbol, { type: "button", onclick });
}

// Each column is its heading, its cell for a stock, and whether it holds numbers.
const column = {
  date: ["Signal date", (row) => row.date],
  symbol: ["Stock", link],
  sector: ["Sector", (row) => row.sector],
  cluster: ["Cluster", (row) => row.cluster, true],
  rank: ["Rank", (row) => row.rank, true],
  observed: ["Return", (row) => percent(row.observed), true],
  mean: ["Cluster's return", (row) => percent(row.observed - row.score), true],
  score: ["Score", (row) => percent(row.score), true],
  pool: ["Pool", (row) => element("span", row.pool || "–", { className: row.pool })],
  peers: ["Peers", (row) => {
    const peers = row.members.slice(0, PEERS_SHOWN + 1).filter((peer) => peer !== row).slice(0, PEERS_SHOWN);
    const others = row.members.length - 1 - peers.length;
    return [...peers.map(link), others ? `and ${others} more` : peers.length ? "" : "none"];
  }],
};

function table(rows, names) {
  const columns = names.filter((name) => name !== "sector" || data.sectors.some(Boolean)).map((name) => column[name]);
  const line = (tag, content) =>
    element("tr", columns.map((one) => element(tag, content(one), { className: one[2] ? "number" : "" })));
  const body = rows.map((row) => line("td", ([, cell]) => cell(row)));
  return element("table", [element("thead", line("th", ([heading]) => heading)), element("tbody", body)]);
}

function explain(row) {
  const threshold = data.thresholds[byId("threshold").selectedIndex];
  const bound = `${+(100 * threshold).toPrecision(10)}%`;
  if (row.members.length === 1) return `${row.symbol} is alone in cluster ${row.cluster}, so its score is 0 and it is in neither pool.`;
  const place = `${row.symbol} returned ${percent(row.observed)} against ${percent(row.observed - row.score)} for cluster ` +
    `${row.cluster}, where it ranks ${row.rank} of ${row.members.length}. Its score of ${percent(row.score)} is`;
  if (!row.pool) return `${place} within ±${bound}, so it is in neither pool.`;
  const above = (row.pool === "buy") !== data.reversal;
  return `${place} ${above ? "above +" : "below −"}${bound}, so ${data.reversal ? "under reversal " : ""}it is in the ${row.pool} pool.`;
}

function drawStock(stock, rows, date) {
  const card = byId("stock");
  card.hidden = stock === null;
  if (card.hidden) return;
  const row = rows.find((one) => one.stock === stock);
  const history = data.rebalances
    .map((rebalance) => [rebalance, rebalance.stock.indexOf(stock)])
    .filter(([, at]) => at >= 0)
    .map(([rebalance, at]) => stockAt(rebalance, at));
  const part = (title, content) =>
    element("div", [element("b", title), element("div", content, { className: "scroll" })]);
  const names = ["date", "cluster", "rank", "observed", "score", "pool"];
  const absent = `${data.symbols[stock]} was not eligible: it was not a member, did not trade, was ST, or had too little history.`;
  card.replaceChildren(
    element("h3", `${data.symbols[stock]} on ${date}`),
    element("p", row ? explain(row) : absent),
    element("div", [
      ...(row ? [part("Its cluster", table(row.members, ["symbol", "sector", "rank", "observed", "score", "pool"]))] : []),
      ...(data.rebalances.length > 1 ? [part("At each rebalance", table(history.reverse(), names))] : []),
    ], { className: "grid" }),
  );
}

function draw() {
  const rebalance = data.rebalances[byId("date").selectedIndex] ?? { date: "", stock: [] };
  const rows = rebalance.stock.map((_, row) => stockAt(rebalance, row));
  const clusters = {};
  for (const row of rows) (row.members = clusters[row.cluster] ??= [])[row.rank - 1] = row;

  const query = byId("search").value.trim().toLowerCase();
  const named = data.symbols.findIndex((symbol) => symbol.toLowerCase() === query);
  const pool = byId("pool").value;
  const best = (pool === "sell") !== data.reversal ? -1 : 1;
  const found = rows
    .filter((row) => (!pool || row.pool === pool) && `${row.symbol}\n${row.sector}`.toLowerCase().includes(query))
    .sort((a, b) => (b.stock === named) - (a.stock === named) || best * (b.score - a.score));

  drawStock(chosen ?? (named >= 0 ? named : found.length === 1 ? found[0].stock : null), rows, rebalance.date);
  const names = ["symbol", "sector", "cluster", "rank", "observed", "mean", "score", "pool", "peers"];
  byId("stock-rows").replaceChildren(table(found.slice(0, limit), names));
  byId("count").textContent = `${Math.min(limit, found.length)} of ${found.length} stocks. Choose one to see why it is in a pool.`;
  byId("more").hidden = found.length <= limit;
}

byId("date").append(...data.rebalances.map((rebalance) => new Option(rebalance.date)));
byId("date").selectedIndex = data.rebalances.length - 1;
byId("threshold").append(...data.thresholds.map((threshold) => new Option(threshold)));
byId("threshold").selectedIndex = (data.thresholds.length - 1) >> 1;
for (const id of ["search", "date", "threshold", "pool"]) {
  byId(id).addEventListener("input", () => {
    if (id === "search") chosen = null;
    limit = PAGE;
    draw();
  });
}
byId("more").onclick = () => {
  limit *= 4;
  draw();
};
draw();
