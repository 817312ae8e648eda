// A button's onclick. Its two hidden links add a cell, then fill it, once that cell has an editor.
const [add, fill] = this.nextElementSibling.children;
const notebook = this.closest(".jp-Notebook");
if (event.detail > 1 || Date.now() < notebook.barbBusyUntil || Date.now() < this.barbBusyUntil) return;
const own = this.closest(".jp-Cell");
const earlier = new Set(notebook.querySelectorAll(".jp-Cell"));
notebook.barbBusyUntil = Date.now() + 10000;
const fillWhenReady = () => {
  const cell = own.nextElementSibling;
  const editor = earlier.has(cell) ? null : cell?.querySelector(".cm-content");
  // The links act on the active cell, and the second press of a double click makes another one active.
  if (editor && !cell.matches(".jp-mod-active")) editor.focus();
  if (editor && cell.matches(".jp-mod-active")) {
    fill.click();
    notebook.barbBusyUntil = 0;
    this.barbBusyUntil = Date.now() + 500;
  } else if (Date.now() < notebook.barbBusyUntil) requestAnimationFrame(fillWhenReady);
};
if (!own.matches(".jp-mod-active")) own.focus();
add.click();
fillWhenReady();
