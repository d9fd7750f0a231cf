// What every page does: it draws its charts, and marks the tables that are wider than the window.
"use strict";
const PRINTED_WIDTH = 690; // pixels between the margins of A4
const CHART_CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};
const PAUSE = 20; // milliseconds between charts
const LONGEST_WAIT = 1000;
const changes = new Map(); // charts that wait to be drawn again, with their new traces
let timer;

function readFigure(plot) {
  const { data, layout, x } = JSON.parse(plot.nextElementSibling.textContent);
  // On a touch screen a drag should scroll the page. The zoom button is still there.
  if (matchMedia("(pointer: coarse)").matches) layout.dragmode = false;
  return { data: data.map((trace) => (x ? { x, ...trace } : trace)), layout };
}

function shownPlots() {
  return [...document.querySelectorAll(".plot")].filter((plot) => plot.offsetWidth > 0);
}

// Starting plotly takes longer than all the rest of the page, so it waits until there is a chart to draw.
function startPlotly() {
  const script = document.createElement("script");
  script.text = document.getElementById("plotly").text;
  document.head.append(script);
  script.remove();
}

function drawNextChart() {
  const plot = shownPlots().find((one) => !one.data || changes.has(one));
  if (!plot) return false;
  if (!window.Plotly) startPlotly();
  const { data, layout } = readFigure(plot);
  const change = changes.get(plot);
  changes.delete(plot);
  Plotly.react(plot, change?.traces ?? data, layout, CHART_CONFIG).then(change?.done);
  return true;
}

// One chart at a time, so that the page answers while the rest are drawn.
function drawCharts() {
  clearTimeout(timer);
  timer = setTimeout(() => drawNextChart() && drawCharts(), PAUSE);
}

function redrawChart(plot, traces, done) {
  changes.set(plot, { traces, done });
  drawCharts();
}

const overflowWatcher = new ResizeObserver((resized) => {
  for (const { target } of resized) {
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
// Tables that the page draws itself come first, and ask for the charts when they are done.
setTimeout(drawCharts, document.querySelector(".controls") ? LONGEST_WAIT : 0);
