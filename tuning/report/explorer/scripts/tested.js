// The vectors that the study tested, and what their tests gave.

import { counted, figure } from "./numerals.js";

export class Tested {
  /** `values` has a row for each vector, with NaN for each inactive parameter. */
  constructor(space, values) {
    const width = space.parameters.length;
    this.vectors = Array.from({ length: values.length / width }, (_, at) =>
      values.subarray(at * width, (at + 1) * width),
    );
    this.space = space;
    this.units = [];
  }

  /** A vector's place in the unit cube. As in a study's history, values are not rounded to their digits. */
  coordinates(row) {
    this.units[row] ??= this.space
      .pointOf(this.vectors[row])
      .map(({ value, unit, bounds }, at) =>
        bounds ? this.space.parameters[at].encode(value, bounds) : unit,
      );
    return this.units[row];
  }
}

/** Sum up each vector's tests, on one instance or, for null, on all. explorer/model.py gives the rows. */
export function outcomes(rows, instance) {
  const found = new Map();
  for (const [row, on, first, tests, failed, capped, mean, named] of rows) {
    if (instance !== null && on !== instance) continue;
    const sums = found.get(row) ?? { row, first, tests: 0, failed: 0, capped: 0, sum: 0, instances: 0 };
    sums.first = Math.min(sums.first, first);
    sums.tests += tests;
    sums.failed += failed;
    sums.capped += capped;
    sums.sum += mean * (tests - failed - capped);
    if (named !== undefined) sums.instances += typeof named === "string" ? 1 : named;
    sums.named = named;
    found.set(row, sums);
  }
  return [...found.values()];
}

export function outcomeText({ first, tests, failed, capped, sum, instances, named }, spread) {
  const where = ["", ` on instance ${named}`][instances] ?? ` on ${instances} instances`;
  const finished = tests - failed - capped;
  if (tests === 1) {
    return `Test ${first}${where} ${failed ? "failed" : capped ? "was capped (stopped as too slow)" : `gave ${figure(sum, spread)}`}`;
  }
  const others = [failed && `${failed} failed`, capped && `${capped} capped`].filter(Boolean);
  const mean = finished
    ? [`${others.length ? "the others' " : ""}mean ${figure(sum / finished, spread)}`]
    : [];
  return `${counted(tests, "test")}${where}: ${[...others, ...mean].join(", ")}`;
}
