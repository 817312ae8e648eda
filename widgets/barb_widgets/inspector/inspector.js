// The kernel writes the page. This only shows it, and reports which control was used.
const STEPS = { ArrowLeft: "-1", ArrowRight: "1" };

function render({ model, el }) {
  el.style.width = "100%";
  el.dataset.lmSuppressShortcuts = "true"; // or the notebook would take the arrow keys

  const ask = (action, value) => {
    el.setAttribute("aria-busy", "true");
    model.send({ action, value });
  };
  const done = () => el.removeAttribute("aria-busy");
  const isField = (control) => control.matches("input, select");

  const draw = () => {
    const focused = el.contains(document.activeElement) ? document.activeElement.dataset : null;
    el.innerHTML = model.get("html");
    if (!focused) return;
    const same = [...el.querySelectorAll("[data-act]:not(:disabled)")].find(
      ({ dataset }) => dataset.act === focused.act && dataset.value === focused.value,
    );
    const fallback = el.querySelector("[data-steps]");
    (same?.matches("button, input, select") ? same : fallback)?.focus({ preventScroll: true });
  };

  el.addEventListener("click", ({ target }) => {
    const control = target.closest("[data-act]");
    if (control && !isField(control)) ask(control.dataset.act, control.dataset.value);
  });
  el.addEventListener("change", ({ target }) => ask(target.dataset.act, target.value));
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    if (key === "Enter" && target.matches("tr[data-act]")) target.click();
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
