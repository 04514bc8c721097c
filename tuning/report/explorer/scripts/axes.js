// An axis has `place(value)`, which runs from 0 to 1, and `ticks(count)`, each with a `place` and a `label`.

import { clamp, figure } from "./numerals.js";

const tidy = (number) => Number(number.toPrecision(14));

/** 1, 2 and 5 times each power of ten that the range touches. */
function roundNumbers(low, high, mantissas = [1, 2, 5]) {
  const numbers = [];
  for (
    let power = Math.max(Math.floor(Math.log10(low)), -323);
    power <= Math.min(Math.log10(high), 308);
    power++
  ) {
    numbers.push(...mantissas.map((mantissa) => tidy(mantissa * 10 ** power)));
  }
  return numbers.filter((number) => low <= number && number <= high);
}

function linearTicks(low, high, count, isWhole) {
  const least = Math.max((high - low) / count, isWhole ? 1 : 0);
  if (!(least > 0 && least < Infinity)) return [...new Set([low, high])];
  const [step] = roundNumbers(least, 10 * least);
  const [first, last] = [Math.ceil(tidy(low / step)), Math.floor(tidy(high / step))];
  return Array.from({ length: last - first + 1 }, (_, at) => tidy((first + at) * step));
}

function logTicks(low, high, count, isWhole) {
  if (high < 8 * low) return linearTicks(low, high, count, isWhole);
  const sets = [[1, 2, 5], [1, 3], [1]].map((mantissas) => roundNumbers(low, high, mantissas));
  const ticks = sets.find((set) => set.length <= count + 1) ?? sets.at(-1);
  return ticks.filter((_, at) => at % Math.ceil(ticks.length / (count + 1)) === 0);
}

/** For any other scale: the roundest number near each of some even places. */
function roundestTicks(valueAt, count) {
  return Array.from({ length: count }, (_, at) => {
    const [low, high] = [valueAt((at + 0.25) / count), valueAt((at + 0.75) / count)].sort((a, b) => a - b);
    const steps = roundNumbers((high - low) / 10, Math.max(-low, high)).reverse();
    return tidy(steps.map((step) => Math.ceil(low / step) * step).find((tick) => tick <= high) ?? low);
  });
}

function labelled(values, place) {
  const gap = Math.min(...values.slice(1).map((value, at) => Math.abs(value - values[at])));
  return values.map((value) => ({ place: place(value), label: figure(value, 10 * gap) }));
}

/** For utilities from `best` to `poorest`. Where most of that range is poor, the good end is stretched. */
export function utilityAxis([best, typical, poorest], isPositive) {
  // A huge penalty must not flatten all else, so the axis may end before it.
  const gap = Math.abs(typical - best);
  const worst = gap ? clamp(poorest, best - 30 * gap, best + 30 * gap) : poorest;
  const padding = best === worst ? Math.abs(best) / 10 || 1 : 0;
  const [low, high] = [Math.min(best, worst) - padding, Math.max(best, worst) + padding];
  const isLog = isPositive && low > 0 && high > 20 * low && best === low;
  const isSkewed = !isLog && gap > 0 && high - low > 4 * gap;

  let [forward, backward] = [(value) => value, (value) => value];
  if (isLog) [forward, backward] = [(value) => Math.log(Math.max(value, 1e-300)), Math.exp];
  if (isSkewed)
    [forward, backward] = [(v) => Math.asinh((3 * (v - best)) / gap), (v) => best + (gap * Math.sinh(v)) / 3];
  const margin = 0.06 * (forward(high) - forward(low));
  const [start, end] = [forward(low) - margin, forward(high) + margin];
  const place = (value) => (forward(value) - start) / (end - start);
  const valueAt = (share) => backward(start + share * (end - start));
  const ticks = (count) => {
    if (isSkewed) return labelled(roundestTicks(valueAt, count), place);
    const values = (isLog ? logTicks : linearTicks)(valueAt(0), valueAt(1), count);
    return values.length < 3 && count < 8 ? ticks(count + 1) : labelled(values, place);
  };
  return { place, ticks, span: high - low };
}

/** Without `bounds`, a dependent range is shown as shares of itself. */
export function parameterTicks(parameter, bounds, count) {
  if (!bounds) return [0, 50, 100].map((share) => ({ place: share / 100, label: `${share}%` }));
  const place = (value) => clamp(parameter.encode(value, bounds), 0, 1);
  if (!parameter.isChoice) {
    if (bounds[0] > bounds[1]) return [];
    const ticks = labelled(
      (parameter.log ? logTicks : linearTicks)(...bounds, count, parameter.isWhole),
      place,
    );
    const isCrowded = count > 2 && ticks.map(({ label }) => label).join("").length > 5 * count;
    return isCrowded ? parameterTicks(parameter, bounds, count - 1) : ticks;
  }
  const stride = Math.ceil(parameter.options.length / (2 * count));
  const room = stride / parameter.options.length;
  return parameter.options
    .map(({ label }, at) => ({ place: place(at), label, room }))
    .filter((_, at) => at % stride === 0);
}
