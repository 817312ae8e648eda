// A button's onclick. Its two hidden links add a cell, then fill it, once that cell has an editor.
const [add, fill] = this.nextElementSibling.children;
const notebook = this.closest(".jp-Notebook");
const earlier = new Set(notebook.querySelectorAll(".jp-Cell"));
const deadline = Date.now() + 10000;
const fillWhenReady = () => {
  const cell = notebook.querySelector(".jp-Cell.jp-mod-active");
  if (!earlier.has(cell) && cell?.querySelector(".cm-content")) fill.click();
  else if (Date.now() < deadline) requestAnimationFrame(fillWhenReady);
};
add.click();
fillWhenReady();
