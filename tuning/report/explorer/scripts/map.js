// The map of two parameters through the current point, with the tested vectors on it.

import { parameterTicks } from "./axes.js";
import { drawTicks, element, fillMenu, onPress, partsOf, percent, sharesAt } from "./elements.js";
import { clamp, counted } from "./numerals.js";
import { stepped } from "./panel.js";
import { Grid, opacityAt, paint } from "./raster.js";
import { outcomes, outcomeText } from "./tested.js";

const PIXELS = 600;
const [FINE, COARSE] = [57, 25]; // nodes along each axis, for the means and for the costlier deviations
const SHADES = 2048;
const REACH = 0.025; // of the map's width: how near the pointer must come to a dot
const MOST_LISTED = 8; // parameters in a tooltip
const ARROWS = { ArrowLeft: [0, -2], ArrowRight: [0, 2], ArrowDown: [1, -2], ArrowUp: [1, 2] };

export class PairMap {
  /** `move(changes)` moves the point, and `visit(vector)` replaces it. */
  constructor(root, { space, tested, ranking, pair, colours, move, visit }) {
    Object.assign(this, { space, tested, ranking, colours, parts: partsOf(root) });
    const { first, second, area, picture, dots, tip } = this.parts;
    for (const canvas of [picture, dots]) canvas.width = canvas.height = PIXELS;
    this.image = new ImageData(PIXELS, PIXELS);

    for (const [axis, menu] of [first, second].entries()) {
      fillMenu(
        menu,
        ranking.map(({ name }) => name),
        ranking.map(({ index }) => index),
      );
      menu.addEventListener("change", () => {
        const indices = this.pair.map(({ index }) => index);
        if (Number(menu.value) === indices[1 - axis]) indices.reverse();
        this.choose(indices.with(axis, Number(menu.value)));
        move({});
      });
    }
    this.choose(pair);

    const visitDot = (dot) => dot && visit(tested.vectors[dot.row]);
    onPress(area, (event) => move(this.changesTo(sharesAt(event, area))));
    area.addEventListener("dblclick", (event) => visitDot(this.dotNear(sharesAt(event, area), REACH)));
    for (const type of ["pointermove", "pointerup"]) {
      area.addEventListener(type, (event) =>
        this.describe(!event.buttons && this.dotNear(sharesAt(event, area), REACH)),
      );
    }
    area.addEventListener("mouseleave", () => this.describe());
    area.addEventListener("blur", () => this.describe());
    area.addEventListener("keydown", (event) => {
      const here = () => this.pair.map(({ index }) => this.view.point[index].unit);
      if (ARROWS[event.key]) {
        const [axis, steps] = ARROWS[event.key];
        const { index } = this.pair[axis];
        event.preventDefault();
        move({ [index]: stepped(this.pair[axis], this.view.point[index], steps) });
        this.describe(this.dotNear(here(), REACH));
      } else if (event.key === "Enter") {
        const dot = this.dotNear(here(), Infinity);
        visitDot(dot);
        this.describe(dot);
      } else if (event.key === "Escape") tip.hidden = true;
    });
  }

  choose(indices) {
    const { first, second, across, up } = this.parts;
    [first.value, second.value] = indices;
    this.pair = indices.map((index) => this.space.parameters[index]);
    this.grids = { fine: new Grid(this.pair, FINE, PIXELS), coarse: new Grid(this.pair, COARSE, PIXELS) };
    drawTicks(across, "left", parameterTicks(this.pair[0], this.pair[0].bounds, 5));
    drawTicks(up, "bottom", parameterTicks(this.pair[1], this.pair[1].bounds, 6));
    this.parts.sharesKey.hidden = !this.pair.some(({ dependent }) => dependent);
    this.view = undefined;
  }

  changesTo(units) {
    return Object.fromEntries(this.pair.map(({ index }, axis) => [index, { unit: units[axis] }]));
  }

  show(view) {
    const old = this.view;
    this.view = view;
    if (view.axis !== old?.axis) {
      this.opacities = this.grids.coarse.units[1].flatMap(() => this.grids.coarse.units[0].map(() => 0.5));
      this.drawScale();
      this.drawDots();
    }
    // The map stays as it is while only its own two parameters move.
    const hasMoved = ({ wanted }, at) =>
      wanted !== old.point[at].wanted && !this.pair.some(({ index }) => index === at);
    if (view.axis !== old?.axis || view.point.some(hasMoved)) this.isColoured = this.isFaded = false;

    const { here, star, marker } = this.parts;
    for (const [mark, point] of [
      [here, view.point],
      [star, view.winner],
    ]) {
      const [x, y] = this.pair.map(({ index }) => point[index]);
      mark.hidden = !x.bounds && !y.bounds;
      mark.classList.toggle("unsure", !x.bounds || !y.bounds);
      Object.assign(mark.style, { left: percent(x.unit), bottom: percent(y.unit) });
    }
    marker.hidden = Boolean(view.point.fault);
    marker.style.left = percent(this.heightOf(view.estimate));
  }

  heightOf(estimate) {
    const { model, table, axis } = this.view;
    return clamp(axis.place(model.utility(table, estimate)), 0, 1);
  }

  /** The points of a grid's row. */
  pointsAt(grid, y) {
    return grid.units[0].map((x) => this.space.moved(this.view.point, this.changesTo([x, y])));
  }

  /** The means. Until `fade` has run, they are as faint as they were at the previous point. */
  *colour() {
    if (this.isColoured) return;
    const { model, origin, table } = this.view;
    const fields = { shades: [], forbidden: [], inactive: [] };
    for (const y of this.grids.fine.units[1]) {
      for (const point of this.pointsAt(this.grids.fine, y)) {
        fields.shades.push((SHADES - 1) * this.heightOf(model.estimate(origin, point, table)));
        fields.forbidden.push(point.fault ? 1 : 0);
        fields.inactive.push(this.pair.every(({ index }) => point[index].bounds) ? 0 : 1);
      }
      yield;
    }
    this.fields = { ...fields, ...this.shading() };
    this.parts.forbiddenKey.hidden = !fields.forbidden.includes(1);
    this.parts.inactiveKey.hidden = !fields.inactive.includes(1);
    yield* this.repaint();
    this.isColoured = true;
  }

  /** The colour and the contour band of each shade. */
  shading() {
    const heights = Array.from({ length: SHADES }, (_, at) => at / (SHADES - 1));
    const { palette, contours } = this;
    return {
      colours: Uint8Array.from(
        heights.flatMap((height) => palette[Math.round(height * (palette.length - 1))]),
      ),
      levels: Uint8Array.from(heights, (height) => contours.findLastIndex(({ place }) => place < height) + 1),
    };
  }

  *fade() {
    if (this.isFaded) return;
    const { model, origin, table } = this.view;
    const opacities = [];
    for (const y of this.grids.coarse.units[1]) {
      const deviations = yield* model.deviations(origin, this.pointsAt(this.grids.coarse, y), table);
      opacities.push(...deviations.map((deviation) => opacityAt(deviation.latent, table.knownBelow)));
      yield;
    }
    this.opacities = opacities;
    yield* this.repaint();
    this.isFaded = true;
  }

  *repaint() {
    yield* paint(this.image, { ...this.grids, ...this.fields, opacities: this.opacities });
    this.parts.picture.getContext("2d").putImageData(this.image, 0, 0);
  }

  /** Bright is good, whether the metric is minimised or maximised. */
  drawScale() {
    const { axis, model } = this.view;
    this.palette = model.sign > 0 ? this.colours.toReversed() : this.colours;
    this.parts.bright.textContent = this.view.metric.bright;
    this.contours = axis.ticks(14).toSorted((a, b) => a.place - b.place);
    const stops = this.palette.filter((_, at) => at % 15 === 0).map((colour) => `rgb(${colour})`);
    this.parts.colours.style.background = `linear-gradient(to right, ${stops})`;
    drawTicks(this.parts.scale, "left", axis.ticks(5));
  }

  drawDots() {
    const { tested, view, pair } = this;
    // Dots on a choice are spread out, so that they can be told apart.
    const place = (row, { index, options }, axis) => {
      const jitter = ((row * [0.7548777, 0.5698403][axis]) % 1) - 0.5;
      return tested.coordinates(row)[index] + (options ? (0.6 * jitter) / options.length : 0);
    };
    const all = outcomes(view.metric.outcomes, view.table.instance);
    this.dots = all
      .filter(({ row }) => pair.every(({ index }) => !Number.isNaN(tested.vectors[row][index])))
      .map((dot) => ({ ...dot, at: pair.map((parameter, axis) => place(dot.row, parameter, axis)) }));

    const pen = this.parts.dots.getContext("2d");
    const radius = clamp(70 / Math.sqrt(this.dots.length), 2.2, 5);
    pen.clearRect(0, 0, PIXELS, PIXELS);
    Object.assign(pen, { strokeStyle: "#10161dcc", lineWidth: radius / 3 });
    for (const { at, failed, capped, tests } of this.dots.toSorted((a, b) => a.failed - b.failed)) {
      pen.fillStyle = failed ? "#ff5140" : capped === tests ? "#ffb340" : "#ffffffdd";
      pen.beginPath();
      pen.arc(at[0] * PIXELS, (1 - at[1]) * PIXELS, failed ? 1.3 * radius : radius, 0, 2 * Math.PI);
      pen.fill();
      pen.stroke();
    }
    this.parts.failedKey.hidden = !this.dots.some(({ failed }) => failed);
    this.parts.cappedKey.hidden = !this.dots.some(({ capped, tests }) => capped === tests);
    this.parts.count.textContent = counted(this.dots.length, "tested vector");
  }

  dotNear([x, y], reach) {
    const distance = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
    const near = this.dots.filter((dot) => distance(dot) <= reach);
    return near.length
      ? near.reduce((best, dot) => (distance(dot) < distance(best) ? dot : best))
      : undefined;
  }

  /** Show a dot's tooltip, or none. */
  describe(dot) {
    const { tip, ring, outcome, values } = this.parts;
    tip.hidden = ring.hidden = !dot;
    if (!dot) return;
    const vector = this.tested.vectors[dot.row];
    const active = [...new Set([...this.pair, ...this.ranking])].filter(
      ({ index }) => !Number.isNaN(vector[index]),
    );
    const lines = active.slice(0, MOST_LISTED).map((one) => [one.name, one.label(vector[one.index])]);
    if (active.length > MOST_LISTED) lines.push([`and ${active.length - MOST_LISTED} more`, ""]);
    outcome.textContent = outcomeText(dot, this.view.axis.span / 10);
    values.replaceChildren(
      ...lines.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
    );
    const [x, y] = dot.at;
    Object.assign(ring.style, { left: percent(x), bottom: percent(y) });
    Object.assign(tip.style, {
      left: percent(x),
      bottom: percent(y),
      translate: `${percent(-x)} ${y > 0.5 ? "calc(100% + 12px)" : "-12px"}`,
    });
  }
}
