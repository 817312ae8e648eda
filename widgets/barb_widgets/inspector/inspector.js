// The kernel writes the page. This only shows it, and reports which control was used.
const STEPS = { ArrowLeft: "-1", ArrowRight: "1" };

function render({ model, el }) {
  el.style.width = "100%";
  // Or the notebook would take Enter and the arrow keys for itself.
  el.addEventListener("focusin", ({ target }) => (target.dataset.lmSuppressShortcuts = "true"));

  const ask = (action, value) => {
    el.setAttribute("aria-busy", "true");
    model.send({ action, value });
  };
  const done = () => el.removeAttribute("aria-busy");
  const isField = (control) => control.matches("input, select");
  const branches = () => [...el.querySelectorAll(".barb-why details")];
  const textOf = (branch) => branch.querySelector("code").textContent;

  const draw = () => {
    const focused = el.contains(document.activeElement) ? document.activeElement.dataset : null;
    const unfolded = new Map(branches().map((branch) => [textOf(branch), branch.open]));
    el.innerHTML = model.get("html");
    for (const branch of branches()) branch.open = unfolded.get(textOf(branch)) ?? branch.open;
    if (!focused) return;
    const same = [...el.querySelectorAll("[data-act]:not(:disabled)")].find(
      ({ dataset }) => dataset.act === focused.act && dataset.value === focused.value,
    );
    const fallback = el.querySelector("[data-steps]");
    (same?.matches("button, input, select") ? same : fallback)?.focus({ preventScroll: true });
  };

  el.addEventListener("click", ({ target }) => {
    const control = target.closest("[data-act]");
    const row = target.closest("tr[data-row]");
    if (control && !isField(control)) ask(control.dataset.act, control.dataset.value);
    else if (row) ask("row", row.dataset.row);
  });
  el.addEventListener("change", ({ target }) => ask(target.dataset.act, target.value));
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Enter" && target.matches("tr")) target.click();
    if (key === "Enter" && target.matches("input")) ask(target.dataset.act, target.value);
    if (key in STEPS && !isField(target) && el.querySelector("[data-steps]")) {
      event.preventDefault();
      ask("move", STEPS[key]);
    }
  });

  model.on("change:html", draw);
  model.on("msg:custom", done);
  draw();
}

export default { render };
