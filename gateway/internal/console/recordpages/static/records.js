// The pages work without this. It shows at once what the server will make of a form.

// The box in a list's head stands for every record of the page.
for (const all of document.querySelectorAll("thead [name=tick]")) {
  const boxes = [...all.closest("table").querySelectorAll("tbody [name=tick]")];
  const follow = () => {
    all.checked = boxes.every((box) => box.checked);
    all.indeterminate = !all.checked && boxes.some((box) => box.checked);
  };
  all.removeAttribute("name");
  all.addEventListener("change", () => boxes.forEach((box) => (box.checked = all.checked)));
  boxes.forEach((box) => box.addEventListener("change", follow));
  addEventListener("pageshow", follow);
}

// The code beside an amount follows the typed currency. Only the server knows that of another record.
for (const unit of document.querySelectorAll(".unit[data-source]")) {
  const source = document.getElementById(unit.dataset.source);
  const typed = unit.dataset.kind !== "ref";
  source?.addEventListener("input", () => (unit.textContent = typed ? source.value.trim().toUpperCase().slice(0, 3) : ""));
}
