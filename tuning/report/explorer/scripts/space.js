// The parameters and their unit cube, as in space/scales.py and space/space.py.
//
// A *point* is an array with a setting for each parameter:
//   value   a number, or a choice's place in its list; undefined if the parameter is inactive
//   unit    its coordinate in the unit cube
//   bounds  the parameter's lowest and highest value there
//   wanted  the value last asked for, which comes back once a condition or a dependent bound allows it

import { clamp, floatText, general, roundTo } from "./numerals.js";
import { compileRule } from "./rules.js";

const INACTIVE = 0.5;
const RESOLUTION = 300; // a slider gives round numbers, at least this many along its length

class Parameter {
  constructor(data, index) {
    Object.assign(this, data, { index });
    this.isChoice = this.kind === "choice";
    this.isWhole = this.kind !== "real";
    // The distance between its values, or 0 if it is continuous.
    this.step = this.steps ? this.steps.stride / this.steps.denominator : Number(this.isWhole);
    this.rules = { when: compileRule(data.when), low: compileRule(data.low), high: compileRule(data.high) };
    this.dependent = Array.isArray(data.low) || Array.isArray(data.high);
    this.bounds = this.dependent ? undefined : [data.low, data.high];
  }

  /** Its bounds, given its parents' values; undefined if it is inactive. */
  boundsAt(values) {
    if (!this.rules.when(values)) return undefined;
    if (this.bounds) return this.bounds;
    const [low, high] = [Number(this.rules.low(values)), Number(this.rules.high(values))];
    if (!Number.isFinite(low) || !Number.isFinite(high) || (this.log && Math.min(low, high) <= 0)) {
      return undefined;
    }
    if (this.steps) return [low, this.onStep(high, (place) => Math.floor(place + 1e-9))];
    return this.isWhole ? [Math.ceil(low), Math.floor(high)] : [low, high];
  }

  /** `low` plus the multiple of the step that `rounded` picks for a number. Whole numbers keep it exact. */
  onStep(number, rounded) {
    const { first, stride, denominator } = this.steps;
    return (first + stride * rounded((number * denominator - first) / stride)) / denominator;
  }

  /** The nearest value that it can take. */
  nearest(value, [low, high]) {
    if (this.steps) return clamp(this.onStep(value, Math.round), low, high);
    const digits = this.isWhole ? 0 : this.digits;
    return clamp(digits === null ? value : roundTo(value, digits), low, high);
  }

  /** Value v takes the interval [v, v + step) of the scale. */
  encode(value, [low, high]) {
    const numbers = [value + this.step / 2, low, high + this.step];
    const [at, from, to] = this.log ? numbers.map(Math.log) : numbers;
    return to > from ? (at / 2 - from / 2) / (to / 2 - from / 2) : 0.5;
  }

  decode(unit, bounds) {
    if (unit <= 0 || unit >= 1) return bounds[unit <= 0 ? 0 : 1];
    const [low, high] = [bounds[0], bounds[1] + this.step];
    const value = this.log ? low ** (1 - unit) * high ** unit : low * (1 - unit) + high * unit;
    if (this.steps) return clamp(this.onStep(value, Math.floor), ...bounds);
    if (this.isWhole) return clamp(Math.floor(value), ...bounds);
    const slope = this.log ? value * (Math.log(high) - Math.log(low)) : high - low;
    const step = 10 ** Math.floor(Math.log10(slope / RESOLUTION));
    return this.nearest(Number((Math.round(value / step) * step).toPrecision(15)) || 0, bounds);
  }

  /** One coordinate for each choice, or up to `count`: denser towards the ends, where curves bend most. */
  grid(count) {
    if (this.isChoice) return this.options.map((_, place) => this.encode(place, this.bounds));
    const even = Array.from({ length: count }, (_, place) => place / (count - 1));
    const units = even.map((unit) => 0.3 * unit + 0.7 * Math.sin((Math.PI * unit) / 2) ** 2);
    if (this.dependent) return units;
    return [...new Set(units.map((unit) => this.encode(this.decode(unit, this.bounds), this.bounds)))];
  }

  /** Whether it has so few values that they are drawn apart. */
  get isDiscrete() {
    return this.isChoice || (!this.dependent && this.grid(41).length <= 12);
  }

  /** A value for the reader. */
  label(value) {
    if (this.isChoice) return this.options[value].label;
    if (this.steps && !this.isWhole) return general(value, 12);
    const [low, high] = this.bounds ?? [0, 1];
    const narrowness = Math.ceil(Math.log10(Math.abs(value) / (high - low))) || 0;
    return this.isWhole ? String(value) : general(value, 4 + clamp(narrowness, 0, 11));
  }

  /** A value as Python source. */
  code(value) {
    if (this.isChoice) return this.options[value].code;
    return this.isWhole ? String(value) : floatText(value);
  }

  /** Its setting after `change`, which holds a `value` or a `unit`, if any. */
  settle(old, change, bounds) {
    if (!bounds) return { unit: INACTIVE, wanted: change?.value ?? old.wanted };
    if (!change && old.bounds?.[0] === bounds[0] && old.bounds[1] === bounds[1]) return old;
    const wanted = (change ?? { value: old.wanted }).value ?? this.decode(change?.unit ?? INACTIVE, bounds);
    const value = clamp(wanted, ...bounds);
    return { value, unit: this.encode(this.nearest(value, bounds), bounds), bounds, wanted };
  }
}

export class Space {
  constructor({ parameters, order, forbidden }) {
    this.parameters = parameters.map((data, index) => new Parameter(data, index));
    this.order = order.map((index) => this.parameters[index]); // parents first
    this.forbidden = forbidden.map(({ rule, text }) => ({ holds: compileRule(rule), text }));
  }

  /** The point of a vector, which has NaN for each inactive parameter. */
  pointOf(vector) {
    const settings = Array.from(vector, (value) => ({ wanted: Number.isNaN(value) ? undefined : value }));
    return this.moved(settings, {});
  }

  /** A point after `changes`, by parameter index. Its `fault` says why it is forbidden, if it is. */
  moved(point, changes) {
    const [moved, values] = [[...point], new Array(point.length)];
    for (const parameter of this.order) {
      const { index } = parameter;
      moved[index] = parameter.settle(point[index], changes[index], parameter.boundsAt(values));
      const { value, bounds } = moved[index];
      values[index] = parameter.isChoice ? parameter.options[value]?.value : value;
      if (bounds && bounds[0] > bounds[1]) moved.fault = `${parameter.name} has no value within its bounds`;
    }
    moved.fault ??= this.forbidden.find((rule) => rule.holds(values))?.text;
    return moved;
  }
}
