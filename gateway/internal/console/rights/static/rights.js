// Keeps the ticks equal to what the agent will get, and spares All and None their
// trip to the server.
for (const rights of document.querySelectorAll(".rights")) {
  const boxes = [...rights.querySelectorAll("[name=groups]")];
  const includes = (outer, inner) => outer.dataset.includes.split(" ").includes(inner.value);

  // A tick spreads to the groups that this one includes, and clearing it to those that include it.
  const spread = (changed) => {
    for (const box of boxes) {
      if (changed.checked ? includes(changed, box) : includes(box, changed)) box.checked = changed.checked;
    }
  };
  rights.addEventListener("change", (event) => spread(event.target));
  addEventListener("pageshow", () => boxes.filter((box) => box.checked).forEach(spread));

  for (const button of rights.querySelectorAll("[name=tick]")) {
    button.type = "button";
    button.addEventListener("click", () => {
      for (const box of boxes) {
        const meant = button.value === "all" || (button.value === "ordinary" && !("sensitive" in box.dataset));
        box.checked = meant && !("singly" in box.dataset);
      }
    });
  }
}
