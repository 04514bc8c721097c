// The landscape's model, as in landscape/surface.py and models/surrogate.py.
//
// An *estimate* has a point's latent value, its tail and its failure rate. A *table* is one of `tables`: it
// turns latent values into losses, over all instances or on one.

import { clamp } from "./numerals.js";
import { Process } from "./process.js";

const Z = 1.96;
const TIE = 1e-12;

/** As numpy's `interp`. */
function interpolate(x, xs, ys) {
  let low = 0;
  let high = xs.length - 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (xs[middle] <= x) low = middle;
    else high = middle;
  }
  return ys[low] + (clamp((x - xs[low]) / (xs[high] - xs[low]), 0, 1) || 0) * (ys[high] - ys[low]);
}

const average = (numbers) => numbers.reduce((sum, one) => sum + one) / numbers.length;

/** As models/failure_rates.py. */
class FailureRates {
  constructor(data) {
    Object.assign(this, data, { cache: new Map() });
  }

  predict(features) {
    const own = this.columns.map((at) => features[at]);
    if (this.cache.size > 10_000) this.cache.clear();
    if (!this.cache.has(String(own))) this.cache.set(String(own), this.near(own));
    return this.cache.get(String(own));
  }

  near(own) {
    const { tested, weights, failed } = this;
    const distances = weights.map((_, row) =>
      own.reduce((sum, value, at) => sum + (value - tested[row * own.length + at]) ** 2, 0),
    );
    const reach = distances.toSorted()[this.neighbours - 1] + TIE;
    let [count, weight, failures] = [0, 0, 0];
    for (let row = 0; row < distances.length; row++) {
      if (distances[row] > reach) continue;
      count++;
      weight += weights[row];
      failures += weights[row] * failed[row];
    }
    const rate = failures / weight;
    return { rate, rateError: Math.sqrt(Math.max(rate * (1 - rate), 0) / count) };
  }
}

export class Model {
  /** `coordinates(row)` gives a tested vector's place in the unit cube. */
  constructor(space, data, coordinates) {
    Object.assign(this, data);
    // An unordered choice of three or more values has a feature for each, as in models/kriging.py.
    this.features = space.parameters.flatMap(({ index, isChoice, ordered, options }) => {
      if (!isChoice || ordered || options.length <= 2) return [(units) => units[index]];
      return options.map(
        (_, place) => (units) => Number(Math.floor(units[index] * options.length) === place) / 2,
      );
    });
    const rows = data.members
      .map((row) => coordinates(row))
      .map((units) => this.features.map((of) => of(units)));
    this.process = new Process(data.process, rows);
    this.failures = data.failures && new FailureRates(data.failures);
  }

  /** A feature that no test has varied is taken to have no effect. */
  featuresOf(point) {
    const units = point.map(({ unit }) => unit);
    const features = this.features.map((of) => of(units));
    const isUntested = this.held.some(([at, value]) => Math.abs(features[at] - value) > 1e-9);
    for (const [at, value] of this.held) features[at] = value;
    return { features, isUntested };
  }

  origin(point) {
    return this.process.origin(this.featuresOf(point).features);
  }

  estimate(origin, point, table) {
    const { features } = this.featuresOf(point);
    const own = this.process.means(origin, features).map((mean, at) => mean - this.instanceLevels[at]);
    const latent = table.number === null ? this.pooled(own) : own[table.number];
    return { latent, tail: this.tail(features), rate: 0, rateError: 0, ...this.failures?.predict(features) };
  }

  /** As `Smearing.pooled`. */
  pooled(own) {
    const { nodes, byInstance } = this;
    if (!byInstance.length) return average(own);
    const loss = average(own.map((latent, at) => interpolate(latent, nodes, byInstance[at])));
    return clamp(interpolate(loss, this.tables[0].losses, nodes), Math.min(...own), Math.max(...own));
  }

  /** As `Tails.added`. */
  tail(features) {
    const { size, effects } = this.tails;
    const share = (at, low, high) => (clamp(features[at], low, high) - low) / Math.max(high - low, 1e-9);
    return (
      size * Math.exp(effects.reduce((sum, [at, slope, low, high]) => sum + slope * share(at, low, high), 0))
    );
  }

  /** Returns each point's latent standard deviation, less the part that all predictions share. */
  *deviations(origin, points, table) {
    const all = points.map((point) => this.featuresOf(point));
    const mixture = this.influences.map((weight, at) =>
      table.number === null ? weight : at === table.number,
    );
    const variances = yield* this.process.variances(
      origin,
      all.map(({ features }) => features),
      mixture,
    );
    return variances.map((variance, at) => {
      const untested = all[at].isUntested || this.isFlat ? this.spread ** 2 : 0;
      return Math.sqrt(Math.max(variance + this.nugget + untested - table.variance, 0));
    });
  }

  /** As `Predicted.losses`, with the user's sign. */
  utility({ losses }, { latent, tail, rate, rateError }, shift = 0, z = 0) {
    const [added, weight] = this.byRate.map((effects) =>
      interpolate(rate + z * rateError, this.rates, effects),
    );
    const usual = interpolate(latent + shift + added, this.nodes, losses) + tail;
    return this.sign * (usual + weight * (this.price - usual));
  }

  /** As `Landscape.predict`. Without a deviation, there is only the mean. */
  prediction(table, estimate, deviation) {
    const mean = this.utility(table, estimate);
    if (deviation === undefined) return { mean, known: true };
    const spread = Math.sqrt(deviation ** 2 + table.variance);
    const [low, high] = [-Z * this.sign, Z * this.sign].map((z) =>
      this.utility(table, estimate, z * spread, z),
    );
    return { mean, low, high, known: deviation < table.knownBelow };
  }
}
