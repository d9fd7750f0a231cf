// The searchable table of stocks, and the map of the market.
(async () => {
  const PEERS_SHOWN = 4;
  const MOST_NAMED_TILES = 1000; // smaller tiles have no room for a name, and fitting names is slow
  const data = JSON.parse(byId("signals").textContent);
  const [signals, members] = await Promise.all([unpack(data.signals), unpack(data.members)]);
  const show = data.fractions ? signedPercent : signedNumber;
  let today = []; // every eligible stock at the chosen date
  let found = []; // those that pass the filters

  const column = {
    date: { heading: "Signal date", field: "day" },
    symbol: { heading: "Stock", field: "symbol", cell: link },
    sector: { heading: "Sector", field: "sector" },
    cluster: { heading: "Cluster", field: "name" },
    rank: { heading: "Rank in cluster", field: "rank", format: (rank) => String(rank || "–") },
    value: { heading: data.words.heading, field: "value", format: show },
    mean: { heading: data.weighted ? "Its basket's" : "Its cluster's", field: "mean", format: show },
    score: { heading: "Score", field: "score", format: show },
    pool: { heading: "Pool", field: "pool", cell: (row) => element("span", row.pool || "–", { className: row.pool }) },
    peers: { heading: "Others in its cluster", cell: peerLinks },
  };
  const absent = { sector: !data.sectors.some(Boolean), pool: !data.thresholds.length };
  const columns = (...names) => names.filter((name) => !absent[name]).map((name) => column[name]);
  const LISTED = ["symbol", "pool", "score", "value", "mean", "rank", "sector", "cluster"];

  // The rows of signals.csv with the values in `wanted`, and the pool that each is in.
  function stocksWhere(wanted) {
    const key = (row) => `${row.date} ${row.stock}`;
    const pooled = rowsWhere(members, { ...wanted, level: byId("threshold").selectedIndex });
    const pools = new Map(pooled.map((row) => [key(row), row.buy ? "buy" : "sell"]));
    return rowsWhere(signals, wanted).map((row) => ({
      ...row,
      day: byId("date").options[row.date].text,
      symbol: data.symbols[row.stock],
      sector: data.sectors[row.stock],
      name: data.clusterNames[row.name],
      mean: row.value - row.score,
      pool: pools.get(key(row)) ?? "",
    }));
  }

  function link(row) {
    return button(row.symbol, (event) => choose(row.symbol, event.target));
  }

  function peerLinks(row) {
    const peers = row.members.slice(0, PEERS_SHOWN + 1).filter((peer) => peer !== row).slice(0, PEERS_SHOWN);
    const others = row.members.length - 1 - peers.length;
    const links = peers.flatMap((peer, at) => (at ? [", ", link(peer)] : [link(peer)]));
    return others ? [...links, ` and ${others} more`] : links.length ? links : "none";
  }

  function explain(row) {
    if (Number.isNaN(row.score)) return `${row.symbol} has no value on this date, so it has no score and is in no pool.`;
    if (row.members.length === 1 && !data.weighted) return `${row.symbol} is alone in its cluster, so its score is 0. ${explainPool(row)}`;
    return `${row.symbol}'s ${data.words.value} was ${show(row.value)}, against ${show(row.mean)} for its ${data.words.peers}. ` +
      `It ranks ${row.rank} of ${row.members.length} in its cluster, ${row.name}. ${explainPool(row)}`;
  }

  // The pool is the one that was traded. The score is only compared with the threshold to choose the words.
  function explainPool(row) {
    const score = `Its score of ${show(row.score)} is`;
    const pool = `in ${row.pool ? `the ${row.pool}` : "neither"} pool`;
    const reversed = data.reversal && row.pool ? "under reversal " : "";
    const threshold = data.thresholds[byId("threshold").selectedIndex];
    if (threshold == null) {
      const scored = today.filter((other) => !Number.isNaN(other.score));
      const place = `${score} number ${1 + scored.filter((other) => other.score > row.score).length} from the top among ${scored.length} stocks`;
      return absent.pool ? `${place}.` : `${place}, and ${reversed}it is ${pool}.`;
    }
    const bound = data.fractions ? `${+(100 * threshold).toPrecision(10)}%` : threshold;
    const beyond = Math.abs(row.score) > Math.fround(threshold);
    const side = !beyond ? `within ±${bound}` : row.score > 0 ? `above +${bound}` : `below −${bound}`;
    if (beyond === Boolean(row.pool)) return `${score} ${side}, so ${reversed}it is ${pool}.`;
    return `${score} ${side}, but ${beyond ? "the limit on stocks from one cluster leaves it" : "the buffer keeps it"} ${pool}.`;
  }

  function whyAbsent(symbol) {
    const reason = data.ineligible.find(([other]) => other === symbol)?.[1];
    return `${symbol} was not eligible: ${reason ?? "it was not a member, did not trade, was ST or excluded, or had too little history"}`;
  }

  function drawCard(symbol) {
    const card = byId("stock");
    card.hidden = symbol === undefined;
    if (card.hidden) return;
    const row = today.find((one) => one.symbol === symbol);
    const past = stocksWhere({ stock: data.symbols.indexOf(symbol) }).reverse();
    const parts = [];
    const addPart = (title, rows, names) => parts.push(element("div", [element("b", title), ...rowsTable(rows, columns(...names))]));
    if (row) addPart("Its cluster", row.members, ["symbol", "pool", "score", "value", "rank", "sector"]);
    if (past.length > 1) addPart("At each rebalance", past, ["date", "pool", "score", "value", "rank", "cluster"]);
    card.replaceChildren(
      element("h3", `${symbol} on ${byId("date").value}`),
      element("p", row ? explain(row) : whyAbsent(symbol)),
      element("div", parts, { className: "grid" }),
    );
    card.dataset.symbol = symbol;
  }

  // The keyboard moves to the card, and Escape takes it back to where it was.
  function choose(symbol, from) {
    const card = byId("stock");
    if (!card.contains(from)) card.opener = from;
    drawCard(symbol);
    card.focus();
  }

  function drawMap() {
    const text = (words) => words.replace(/[&<>$]/g, (letter) => `&#${letter.charCodeAt(0)};`);
    const frames = [...new Map(today.map((row) => [row.cluster, row])).values()];
    const frameId = (row) => `cluster ${row.cluster}`;
    const hover = (row) => `${text(row.symbol)} ${text(row.sector && `· ${row.sector}`)}<br>Score ${show(row.score)}<br>In ${text(row.name)}`;
    const plot = byId("map").querySelector(".plot");
    const [trace] = readFigure(plot).data;
    trace.ids = [...frames.map(frameId), ...today.map((row) => String(row.stock))];
    trace.labels = [...frames.map(() => ""), ...today.map((row) => text(row.symbol))];
    trace.parents = [...frames.map(() => ""), ...today.map(frameId)];
    trace.hovertext = [...frames.map((row) => text(row.name)), ...today.map(hover)];
    trace.marker.colors = [...frames.map(() => 0), ...today.map((row) => row.score || 0)];
    if (today.length > MOST_NAMED_TILES) trace.textinfo = "none";
    redrawChart(plot, [trace], () => {
      plot.removeAllListeners("plotly_treemapclick");
      plot.on("plotly_treemapclick", ({ points }) => {
        if (points[0].id in data.symbols) choose(data.symbols[points[0].id], null);
        return false; // or the map would zoom into the tile
      });
    });
  }

  function draw(changed) {
    today = stocksWhere({ date: byId("date").selectedIndex });
    const clusters = {};
    for (const row of sortedBy(today, "score", true)) (row.members = clusters[row.cluster] ??= []).push(row);

    const query = byId("search").value.trim().toLowerCase();
    const pool = byId("pool").value;
    const named = [...data.symbols, ...data.ineligible.map(([symbol]) => symbol)].find((symbol) => symbol.toLowerCase() === query);
    const matches = (row) => (!pool || row.pool === pool) && `${row.symbol}\n${row.sector}`.toLowerCase().includes(query);
    found = sortedBy(today.filter(matches), "score", (pool === "sell") === data.reversal);
    found.sort((a, b) => (b.symbol === named) - (a.symbol === named));

    const open = changed === "search" || byId("stock").hidden ? undefined : byId("stock").dataset.symbol;
    drawCard(open ?? named ?? (query && found.length === 1 ? found[0].symbol : undefined));
    // A pool is always shown whole, so that selecting the table copies all of it.
    byId("stock-rows").replaceChildren(...rowsTable(found, columns(...LISTED, "peers"), pool ? Infinity : FIRST_ROWS));
    byId("pool-list").hidden = !pool;
    byId("pool-list").textContent = found.map((row) => row.symbol).join(", ") || "No stock.";
    byId("count").textContent = `${found.length} of ${today.length} stocks. Choose one to see why it has its score.`;
    if (changed === undefined || changed === "date") drawMap();
  }

  // Text that a spreadsheet would run as a formula gets an apostrophe, as in the CSV files.
  function copyRows(rows) {
    const number = (value) => (Number.isNaN(value) ? "" : +value.toPrecision(6));
    const text = (value) => value.replace(/\s/g, " ").replace(/^[=+\-@'"]/, "'$&");
    const lines = rows.map((cells) => cells.map((cell) => (typeof cell === "number" ? number(cell) : text(cell))).join("\t"));
    byId("count").textContent = copyText(lines.join("\n")) ? `Copied ${found.length} stocks.` : "This browser would not copy.";
  }

  byId("copy-symbols").onclick = () => copyRows(found.map((row) => [row.symbol]));
  byId("copy-table").onclick = () => {
    const listed = columns(...LISTED);
    copyRows([listed.map((one) => one.heading), ...found.map((row) => listed.map((one) => row[one.field]))]);
  };
  byId("stock").onkeydown = (event) => {
    if (event.key !== "Escape") return;
    drawCard(undefined);
    (byId("stock").opener?.isConnected ? byId("stock").opener : byId("search")).focus();
  };
  followControls(["search", "date", "threshold", "pool"], draw);
})();
