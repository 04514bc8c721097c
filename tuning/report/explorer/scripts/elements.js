// Making and finding elements. Text is only ever added as text, so a user's names cannot become markup.

/** The descendants of `root` that have a `data-part`, by that name. */
export function partsOf(root) {
  return Object.fromEntries(
    [...root.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]),
  );
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function fillMenu(menu, labels, values = [...labels.keys()]) {
  menu.replaceChildren(...labels.map((label, at) => new Option(label, values[at])));
}

export const percent = (share) => `${(100 * share).toFixed(3)}%`;

/** Labels along an edge. `side` is "left" for a horizontal axis, and "bottom" for a vertical one. */
export function drawTicks(edge, side, ticks) {
  const labels = ticks.map(({ place, label, room }) => {
    const tick = element("span", { title: label }, label);
    tick.style[side] = percent(place);
    if (side === "left" && place > 0.96 && !room && label.length > 3) tick.style.translate = "-80%";
    if (room && side === "left") tick.style.maxWidth = percent(room);
    return tick;
  });
  edge.replaceChildren(...labels);
  if (side === "bottom")
    edge.style.width = `${Math.max(3, ...ticks.map(({ label }) => label.length)) + 1.5}ch`;
}

/** Where a pointer event lies in an element, as shares of its width and height, from the bottom left. */
export function sharesAt(event, target) {
  const { left, bottom, width, height } = target.getBoundingClientRect();
  return [(event.clientX - left) / width, (bottom - event.clientY) / height];
}

/** Call `move` when `target` is clicked or tapped, and while a mouse drags across it. */
export function onPress(target, move) {
  target.addEventListener("click", move);
  target.addEventListener("pointerdown", (event) => target.setPointerCapture(event.pointerId));
  target.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) move(event);
  });
}
