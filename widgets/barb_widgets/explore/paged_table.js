// The kernel writes the HTML. This only reports which page, column or row was chosen.
const TARGETS = ["page", "column", "row"];

function render({ model, el }) {
  const draw = () => {
    const scrolled = el.querySelector(".barb-scroll")?.scrollLeft ?? 0;
    el.innerHTML = model.get("html");
    el.querySelector(".barb-scroll").scrollLeft = scrolled;
  };
  const choose = (event) => {
    const target = event.target.closest("[data-page], [data-column], [data-row]");
    if (!target) return;
    const name = TARGETS.find((name) => name in target.dataset);
    const isSelectingText = name === "row" && !window.getSelection().isCollapsed;
    if (!isSelectingText) model.send({ [name]: Number(target.dataset[name]) });
  };
  el.addEventListener("click", choose);
  el.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.tagName !== "BUTTON") choose(event);
  });
  model.on("change:html", draw);
  draw();
}

export default { render };
