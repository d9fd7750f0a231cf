// What every page does: it draws its charts, and marks the tables that are wider than the window.
"use strict";
const PRINTED_WIDTH = 690; // pixels between the margins of A4
const CHART_CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

function readFigure(plot) {
  const { data, layout, x } = JSON.parse(plot.nextElementSibling.textContent);
  // On a touch screen a drag should scroll the page. The zoom button is still there.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  return { data: data.map((trace) => (x ? { x, ...trace } : trace)), layout };
}

function shownPlots() {
  return [...document.querySelectorAll(".plot")].filter((plot) => plot.offsetWidth > 0);
}

function drawNextChart() {
  const plot = shownPlots().find((one) => !one.data);
  if (plot) Plotly.newPlot(plot, { ...readFigure(plot), config: CHART_CONFIG });
  return Boolean(plot);
}

// One chart at a time, so that the page answers while the rest are drawn.
function drawCharts() {
  if (drawNextChart()) setTimeout(drawCharts);
}

const overflowWatcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".scroll");
    if (box) requestAnimationFrame(() => box.classList.toggle("wide", box.scrollWidth > box.clientWidth + 1));
  }
});

for (const one of document.querySelectorAll(".scroll, .scroll table")) overflowWatcher.observe(one);
addEventListener("toggle", drawCharts, true);
addEventListener("beforeprint", () => {
  while (drawNextChart());
  for (const plot of shownPlots()) Plotly.relayout(plot, { width: PRINTED_WIDTH, height: plot.offsetHeight });
});
addEventListener("afterprint", () => {
  for (const plot of shownPlots()) Plotly.relayout(plot, { width: null, height: null, autosize: true });
});
drawCharts();
