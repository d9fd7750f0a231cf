// What the chosen book held in the chosen period, and its profit by stock, sector and cluster.
(async () => {
  const data = JSON.parse(byId("profits").textContent);
  const packed = [data.holdings, data.byStock, data.bySector, data.byCluster, data.parts];
  const [holdings, byStock, bySector, byCluster, parts] = await Promise.all(packed.map(unpack));
  const MONEY = [
    { heading: "Profit", field: "profit", format: signedMoney },
    { heading: "Costs", field: "costs", format: amount },
  ];

  function drawStocks(wanted) {
    const held = rowsWhere(holdings, wanted);
    const profits = rowsWhere(byStock, wanted);
    const rows = new Map();
    for (const row of [...held, ...profits]) rows.set(row.key, { ...rows.get(row.key), ...row });
    for (const row of rows.values()) {
      row.symbol = data.symbols[row.key] || "Cash and interest";
      row.sector = data.stockSectors[row.key];
      row.weight /= data.weightSteps;
      if (!row.key) row.shares = NaN;
    }
    const columns = [{ heading: "Stock", field: "symbol" }];
    if (profits.length) columns.push(...MONEY);
    if (held.length) columns.push({ heading: "Weight", field: "weight", format: percent }, { heading: "Shares", field: "shares", format: amount });
    if (data.stockSectors.some(Boolean)) columns.push({ heading: "Sector", field: "sector" });
    const ordered = profits.length ? sortedBy(rows.values(), "profit", false) : sortedBy(rows.values(), "weight", true);
    byId("by-stock").replaceChildren(...rowsTable(ordered, columns));
    byId("period-total").textContent = describe(ordered.filter((row) => row.key), wanted.period < 0);
  }

  function describe(stocks, wholeRun) {
    const count = wholeRun ? stocks.length : stocks.filter((row) => row.shares).length;
    const sentences = [`${byId("book").value} held ${count} ${count === 1 ? "stock" : "stocks"}.`];
    const known = stocks.filter((row) => Number.isFinite(row.profit));
    const [worst, best] = [known[0], known.at(-1)];
    if (worst?.profit < 0) sentences.push(`Its largest loss was ${worst.symbol}, ${signedMoney(worst.profit)}.`);
    if (best?.profit > 0) sentences.push(`Its largest gain was ${best.symbol}, ${signedMoney(best.profit)}.`);
    return sentences.join(" ");
  }

  function drawParts([period]) {
    const tile = ([part, name]) => element("div", [element("b", signedPercent(period[part])), name]);
    byId("period-parts").replaceChildren(...(period ? Object.entries(data.partNames).map(tile) : []));
  }

  function drawGroups(id, rows, heading, names) {
    for (const row of rows) row.name = names[row.key] || "No sector";
    byId(id).parentNode.hidden = !rows.length;
    byId(id).replaceChildren(...rowsTable(sortedBy(rows, "profit", false), [{ heading, field: "name" }, ...MONEY]));
  }

  followControls(["book", "period"], () => {
    const wanted = { period: Number(byId("period").value), book: byId("book").selectedIndex };
    drawStocks(wanted);
    drawParts(rowsWhere(parts, wanted));
    drawGroups("by-sector", rowsWhere(bySector, wanted), "Sector", data.sectors);
    // Clusters change from one fit to the next, so they have no sum over the run.
    const clusters = wanted.period < 0 ? [] : rowsWhere(byCluster, wanted);
    drawGroups("by-cluster", clusters, "Cluster", data.clusters);
    document.querySelectorAll(".book").forEach((part, at) => (part.hidden = at !== wanted.book));
    drawCharts();
  });
})();
