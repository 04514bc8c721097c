// A parameter's panel: its value, its slider or menu, and its effect curve through the current point.

import { parameterTicks } from "./axes.js";
import { drawTicks, element, fillMenu, onPress, partsOf, percent, sharesAt } from "./elements.js";
import { clamp } from "./numerals.js";

const NODES = 41; // of a curve
const STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };

/** The change for a key press: `steps` hundredths of the range, but at least to the next value. */
export function stepped(parameter, { value, unit, bounds }, steps) {
  if (!bounds) return undefined;
  let [place, next] = [unit, value];
  while (next === value && place >= 0 && place <= 1) {
    place += steps / 100;
    next = parameter.decode(place, bounds);
  }
  return { value: next };
}

/** A typed number, or the reason why it is none. A comma is a decimal mark unless it may group thousands. */
function parsed(input) {
  const text = input.trim().replace("\u2212", "-");
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { reason: `Write ${text.replace(",", "")} or ${text.replace(",", ".")}.` };
  }
  const typed = Number(text.replace(/^(-?\d*),(\d+(e[-+]?\d+)?)$/i, "$1.$2") || Number.NaN);
  return Number.isFinite(typed) ? { typed } : { reason: "That is not a number, such as 0.25." };
}

// The chart's view box is the unit square, with y downwards.
const at = (x, y) => `${x.toFixed(5)},${(1 - clamp(y, -1, 2)).toFixed(5)}`;
const mark = (x, y) => `M${at(x, clamp(y, 0.05, 0.95))}h0`;
const polyline = (nodes, key) => nodes.map((node) => at(node.x, node[key])).join("L");

/** The stretches of neighbouring nodes that pass a test. */
function stretches(nodes, test) {
  const found = [[]];
  for (const node of nodes) {
    if (test(node)) found.at(-1).push(node);
    else found.push([]);
  }
  return found.filter((stretch) => stretch.length);
}

function curvePaths(nodes) {
  const allowed = stretches(nodes, (node) => !node.fault);
  const known = stretches(nodes, (node) => !node.fault && node.known);
  const band = (part) => `M${polyline(part, "low")}L${polyline(part.toReversed(), "high")}Z`;
  return {
    band: allowed.filter((part) => part.every((node) => node.low !== undefined)).map(band),
    guessed: allowed.map((part) => `M${polyline(part, "mean")}`),
    known: known.map((part) => `M${polyline(part, "mean")}`),
  };
}

function markPaths(nodes) {
  const allowed = nodes.filter((node) => !node.fault);
  const bar = ({ x, low, high }) => `M${at(x, low)}L${at(x, high)}`;
  return {
    bars: allowed.filter((node) => node.low !== undefined).map(bar),
    marks: allowed.map(({ x, mean }) => mark(x, mean)),
    hollows: allowed.filter((node) => !node.known).map(({ x, mean }) => mark(x, mean)),
  };
}

/** Each forbidden stretch is covered up to halfway to its allowed neighbours. */
function forbiddenCovers(nodes) {
  const edge = (node, side) => {
    const neighbour = nodes[nodes.indexOf(node) + side];
    return neighbour ? (neighbour.x + node.x) / 2 : Math.max(side, 0);
  };
  return stretches(nodes, (node) => node.fault).map((part) => {
    const cover = element(
      "i",
      { title: `Forbidden, because ${part[0].fault}` },
      element("span", {}, "Forbidden"),
    );
    Object.assign(cover.style, {
      left: percent(edge(part[0], -1)),
      right: percent(1 - edge(part.at(-1), 1)),
    });
    return cover;
  });
}

export class Panel {
  /** `move(changes)` moves the point. */
  constructor(template, space, parameter, move) {
    this.root = template.content.firstElementChild.cloneNode(true);
    Object.assign(this, { space, parameter, parts: partsOf(this.root), units: parameter.grid(NODES) });
    this.isDiscrete = parameter.isDiscrete;
    const { name, number, menu, slider, chart, inactive } = this.parts;
    const change = (wish) => {
      this.setting = undefined; // The controls must be set anew, even if the value stays.
      move({ [parameter.index]: wish });
    };

    name.textContent = name.title = this.root.ariaLabel = parameter.name;
    number.ariaLabel = menu.ariaLabel = slider.ariaLabel = parameter.name;
    inactive.textContent = `Inactive: it is used only when ${parameter.condition}.`;
    (parameter.isChoice ? number : menu).remove();
    if (parameter.isChoice && !parameter.ordered) slider.remove();
    fillMenu(menu, parameter.options?.map(({ label }) => label) ?? []);

    menu.addEventListener("change", () => change({ value: Number(menu.value) }));
    slider.addEventListener("input", () => change({ unit: slider.valueAsNumber }));
    onPress(chart, (event) => change({ unit: sharesAt(event, chart)[0] }));
    number.addEventListener("change", () => {
      const { bounds } = this.setting;
      const { typed, reason } = parsed(number.value);
      change(reason ? undefined : { value: parameter.nearest(typed, bounds) });
      const range = `Its range is ${bounds.map((bound) => parameter.label(bound)).join(" to ")}.`;
      this.parts.reason.textContent = reason ?? (typed < bounds[0] || typed > bounds[1] ? range : "");
    });
    slider.addEventListener("keydown", (event) => {
      if (!STEPS[event.key]) return;
      event.preventDefault();
      change(stepped(parameter, this.setting, STEPS[event.key]));
    });
  }

  /** The controls, which are kept up to date even while the curve is out of sight. */
  showSetting(setting) {
    if (setting === this.setting) return;
    const { parameter, parts } = this;
    const isActive = setting.value !== undefined;
    const label = isActive ? parameter.label(setting.value) : "";
    this.setting = setting;
    parts.reason.textContent = "";
    this.root.classList.toggle("inactive", !isActive);
    parts.number.disabled = parts.menu.disabled = parts.slider.disabled = !isActive;
    parts.number.value = parts.slider.ariaValueText = label;
    parts.number.style.width = `${Math.max(label.length, 6) + 2.5}ch`;
    parts.menu.value = setting.value;
    parts.slider.value = setting.unit;
    const bounds = setting.bounds ?? parameter.bounds;
    if (String(bounds) !== this.ticksFor)
      drawTicks(parts.across, "left", parameterTicks(parameter, bounds, 4));
    this.ticksFor = String(bounds);
  }

  /** The means. Until `refine` has run, the band keeps the width that it had at the previous point. */
  showCurve(view) {
    if (view.model !== this.view?.model) this.deviations = [];
    if (view.axis !== this.view?.axis) {
      const ticks = view.axis.ticks(4);
      drawTicks(this.parts.up, "bottom", ticks);
      this.parts.grid.setAttribute("d", ticks.map(({ place }) => `M${at(0, place)}H1`).join(""));
    }
    const units = this.setting.bounds ? this.units : [];
    this.view = view;
    this.points = units.map((unit) => this.space.moved(view.point, { [this.parameter.index]: { unit } }));
    this.estimates = this.points.map((point) => view.model.estimate(view.origin, point, view.table));
    this.isRefined = false;
    this.draw();
  }

  *refine() {
    if (this.isRefined) return;
    this.deviations = yield* this.view.model.deviations(this.view.origin, this.points, this.view.table);
    this.isRefined = true;
    this.draw();
    yield;
  }

  node(point, estimate, deviation) {
    const { model, table, axis } = this.view;
    const { mean, low, high, known } = model.prediction(table, estimate, deviation);
    const ends = low === undefined ? {} : { low: axis.place(low), high: axis.place(high) };
    return {
      x: point[this.parameter.index].unit,
      mean: axis.place(mean),
      ...ends,
      known,
      fault: point.fault,
    };
  }

  draw() {
    const { view, parts, setting } = this;
    const nodes = this.points.map((point, place) =>
      this.node(point, this.estimates[place], this.deviations[place]),
    );
    const here = this.node(view.point, view.estimate, view.deviation);
    if (setting.bounds && !nodes.some(({ x }) => x === here.x)) nodes.push(here);
    nodes.sort((left, right) => left.x - right.x);

    const winner = view.winner[this.parameter.index];
    const paths = {
      ...(this.isDiscrete ? markPaths(nodes) : curvePaths(nodes)),
      winner:
        winner.bounds && setting.bounds
          ? [`M${this.parameter.encode(winner.value, setting.bounds)},0V1`]
          : [],
      here: setting.bounds && !here.fault ? [mark(here.x, here.mean)] : [],
    };
    for (const [name, pieces] of Object.entries(paths)) {
      const path = pieces.join("");
      if (path !== parts[name].getAttribute("d")) parts[name].setAttribute("d", path);
    }
    parts.forbidden.replaceChildren(...forbiddenCovers(nodes));
  }
}
