// The notebook draws the chart when it likes, and again when it likes, so it is found as the mouse comes to it.
function render({ model }) {
  const send = ({ points }) => model.send(points[0].pointNumber);
  const listen = ({ target }) => {
    const plot = target.closest?.(".js-plotly-plot");
    if (plot?.layout?.meta !== model.get("token")) return;
    plot.removeListener("plotly_click", plot.barbClicked ?? send);
    plot.on("plotly_click", (plot.barbClicked = send));
    target.style.cursor = "pointer";
  };
  document.addEventListener("pointerover", listen);
  return () => document.removeEventListener("pointerover", listen);
}

export default { render };
