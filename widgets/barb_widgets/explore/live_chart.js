// plotly.js comes from the kernel's own package, so the chart needs no network.
async function loadPlotly(model) {
  if (window.barbPlotly) return window.barbPlotly;
  const source = await new Promise((resolve) => {
    model.on("msg:custom", (_, buffers) => resolve(buffers[0]));
    model.send({ wants: "plotly" });
  });
  window.barbPlotly ??= (async () => {
    const theirs = window.Plotly;
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    await import(url);
    URL.revokeObjectURL(url);
    const ours = window.Plotly;
    window.Plotly = theirs;
    return ours;
  })();
  return window.barbPlotly;
}

function positionOf(point, plot) {
  const labels = plot.layout.xaxis.categoryarray;
  const isMark = labels && point.data.type === "scatter" && point.data.x;
  return isMark ? labels.indexOf(point.data.x[point.pointNumber]) : point.pointNumber;
}

function render({ model, el }) {
  const plot = el.appendChild(document.createElement("div"));
  plot.className = "barb-live-chart";
  let Plotly, number;
  let drawing = Promise.resolve();

  const listen = () => {
    plot.on("plotly_click", ({ points }) => model.send({ number, point: positionOf(points[0], plot) }));
    plot.on("plotly_doubleclick", () => model.send({ number, range: null }));
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) model.send({ number, range: plot.layout.xaxis.range });
    });
  };
  const draw = async () => {
    const figure = structuredClone(model.get("figure"));
    plot.style.display = figure.data ? "" : "none";
    if (!figure.data) return;
    plot.style.height = `${figure.layout.height}px`;
    Plotly ??= await loadPlotly(model);
    await Plotly.newPlot(plot, figure.data, figure.layout, figure.config);
    listen();
    plot.dataset.number = number = figure.number;
  };
  const redraw = () => (drawing = drawing.then(draw, draw));

  const resized = new ResizeObserver(() => {
    const drawnWidth = plot.querySelector(".main-svg")?.clientWidth;
    if (drawnWidth && Math.abs(drawnWidth - plot.offsetWidth) > 1) Plotly.Plots.resize(plot);
  });
  resized.observe(plot);
  model.on("change:figure", redraw);
  redraw();
  return () => {
    resized.disconnect();
    Plotly?.purge(plot);
  };
}

export default { render };
