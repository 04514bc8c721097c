// The landscape's model, as in landscape/surface.py and models/surrogate.py.
//
// An *estimate* has a point's latent value, its tail and its score of failures. A *table* is one of `tables`: it
// turns latent values into losses, over all instances or on one.

import { clamp } from "./numerals.js";
import { Process } from "./process.js";

const Z = 1.96;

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
    const cell = (row) => {
      const units = coordinates(row);
      return this.features.map((of) => of(units));
    };
    // The first is of the values. Any second is of the failures, as in models/failure_rates.py.
    this.processes = [data.process, data.failures?.process]
      .filter(Boolean)
      .map((one) => new Process(one, one.members.map(cell)));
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
    return this.processes.map((process) => process.origin(this.featuresOf(point).features));
  }

  estimate(origin, point, table) {
    const { features } = this.featuresOf(point);
    const [means, scores = [0]] = this.processes.map((process, at) => process.means(origin[at], features));
    const own = means.map((mean, at) => mean - this.instanceLevels[at]);
    const latent = table.number === null ? this.pooled(own) : own[table.number];
    return { latent, tail: this.tail(features), score: average(scores) };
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

  /** Returns two standard deviations for each point. The latent one lacks what all predictions share. */
  *deviations(origin, points, table) {
    const all = points.map((point) => this.featuresOf(point));
    const features = all.map((one) => one.features);
    const mixture = this.influences.map((weight, at) =>
      table.number === null ? weight : at === table.number,
    );
    const variances = yield* this.processes[0].variances(origin[0], features, mixture);
    const ofScores =
      this.failures && (yield* this.processes[1].variances(origin[1], features, this.failures.mixture));
    return variances.map((variance, at) => {
      const untested = all[at].isUntested || this.isFlat ? this.spread ** 2 : 0;
      const latent = Math.sqrt(Math.max(variance + this.nugget + untested - table.variance, 0));
      return { latent, score: Math.sqrt(ofScores?.[at] ?? 0) };
    });
  }

  /** As `Predicted.losses`, with the user's sign and scale. */
  utility({ losses }, { latent, tail, score }, error = 0, scoreError = 0) {
    const { failures } = this;
    const rate = failures ? interpolate(score + scoreError, failures.nodes, failures.rates) : 0;
    const [added, weight] = this.byRate.map((effects) => interpolate(rate, this.rates, effects));
    const usual =
      interpolate(latent + error + added, this.nodes, losses) + tail * Math.exp(Math.min(error + added, 10));
    const value = this.sign * (usual + weight * (this.price - usual));
    return this.isGeometric ? Math.exp(Math.min(value, 700)) : value;
  }

  /** As `Landscape.predict`. Without a deviation, there is only the mean. */
  prediction(table, estimate, deviation) {
    const mean = this.utility(table, estimate);
    if (deviation === undefined) return { mean, known: true };
    const spread = Math.sqrt(deviation.latent ** 2 + table.variance);
    const [low, high] = [-Z * this.sign, Z * this.sign].map((z) =>
      this.utility(table, estimate, z * spread, z * deviation.score),
    );
    return { mean, low, high, known: deviation.latent < table.knownBelow };
  }
}
