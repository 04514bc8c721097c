// The landscape's model, as in landscape/surface.py: a Gaussian process with the kernel of landscape/anova.py.
//
// With n vectors, a mean takes about n steps and a standard deviation n^2 / 2. So means are given at once,
// and deviations by generators, which yield often enough for the page to keep answering.

import { clamp } from "./numerals.js";

const Z = 1.96;
const MOST_CACHED = 4000; // columns of kernel factors

function dot(left, leftStart, right, rightStart, length) {
  let sum = 0;
  for (let at = 0; at < length; at++) sum += left[leftStart + at] * right[rightStart + at];
  return sum;
}

const rowStart = (row) => (row * (row + 1)) / 2; // in a lower triangle that is stored row by row

/** Overwrite four columns with L^-1 times each. Four at a time, L is read a quarter as often. */
function whiten(factor, [a, b, c, d]) {
  for (let row = 0, at = 0; row < a.length; row++) {
    let restA = a[row];
    let restB = b[row];
    let restC = c[row];
    let restD = d[row];
    for (let column = 0; column < row; column++) {
      const entry = factor[at++];
      restA -= entry * a[column];
      restB -= entry * b[column];
      restC -= entry * c[column];
      restD -= entry * d[column];
    }
    const diagonal = factor[at++];
    a[row] = restA / diagonal;
    b[row] = restB / diagonal;
    c[row] = restC / diagonal;
    d[row] = restD / diagonal;
  }
}

class GaussianProcess {
  /** `rows` holds the features of each vector that it was fitted to. */
  constructor(terms, rows) {
    Object.assign(this, terms, { rows, size: rows.length });
    this.inputs = Array.from(this.lengths, (_, at) =>
      Float64Array.from(rows, (row) => this.input(at, row[at])),
    );
    this.cache = this.inputs.map(() => new Map());
    this.cached = 0;
    this.factorised = 0; // rows of the Cholesky factor
  }

  input(feature, value) {
    const warp = Math.abs(this.warps[feature]) < 1e-9 ? 1e-9 : this.warps[feature];
    return Math.log1p(Math.expm1(warp) * value) / warp / this.lengths[feature];
  }

  /** One feature's factor in the kernel, between a value and each of the first `count` vectors. */
  factors(feature, value, count) {
    const [own, others, weight] = [this.input(feature, value), this.inputs[feature], this.weights[feature]];
    const factors = new Float64Array(count);
    for (let row = 0; row < count; row++) {
      const distance = own - others[row];
      factors[row] = 1 - weight + weight * Math.exp(-0.5 * distance * distance);
    }
    return factors;
  }

  /** Curves and maps come back to the same values at every move. */
  cachedFactors(feature, value) {
    if (!this.cache[feature].has(value)) {
      if (++this.cached % MOST_CACHED === 0) for (const columns of this.cache) columns.clear();
      this.cache[feature].set(value, this.factors(feature, value, this.size));
    }
    return this.cache[feature].get(value);
  }

  covariances(features, count = this.size) {
    const covariances = new Float64Array(count).fill(this.signal);
    for (const [feature, value] of features.entries()) {
      const factors = this.factors(feature, value, count);
      for (let row = 0; row < count; row++) covariances[row] *= factors[row];
    }
    return covariances;
  }

  /** The kernel is a product, so only the factors of features that differ from the origin's are replaced. */
  covariancesNear(origin, features, covariances) {
    covariances.set(origin.covariances);
    for (let feature = 0; feature < features.length; feature++) {
      if (features[feature] === origin.features[feature]) continue;
      const added = this.cachedFactors(feature, features[feature]);
      const removed = this.cachedFactors(feature, origin.features[feature]);
      for (let row = 0; row < covariances.length; row++) covariances[row] *= added[row] / removed[row];
    }
    return covariances;
  }

  /** The Cholesky factor L would add megabytes to the page, so it is made here. This can be interrupted. */
  *factorise() {
    this.factor ??= new Float64Array(rowStart(this.size));
    const { factor } = this;
    while (this.factorised < this.size) {
      const row = this.factorised++;
      const [start, covariances] = [rowStart(row), this.covariances(this.rows[row], row)];
      for (let column = 0; column < row; column++) {
        const other = rowStart(column);
        const rest = covariances[column] - dot(factor, start, factor, other, column);
        factor[start + column] = rest / factor[other + column];
      }
      factor[start + row] = Math.sqrt(
        this.signal + this.noises[row] - dot(factor, start, factor, start, row),
      );
      yield;
    }
  }
}

/** The variance from the features that the model leaves out, as in landscape/omitted.py. */
class Omitted {
  /** `vectors` holds the place in the unit cube of each vector that the model was fitted to. */
  constructor({ columns, slope }, features, vectors) {
    Object.assign(this, { slope, features: columns.map((at) => features[at]) });
    this.tested = vectors.map((units) => this.featuresOf(units));
  }

  featuresOf(units) {
    return Float64Array.from(this.features, (feature) => feature(units));
  }

  variance(units) {
    if (!this.slope) return 0;
    const own = this.featuresOf(units);
    // Along a modelled parameter, these features stay the same.
    if (this.last?.every((value, at) => value === own[at])) return this.slope * this.nearest;
    let nearest = Infinity;
    for (const row of this.tested) {
      let sum = 0;
      for (let at = 0; at < own.length && sum < nearest; at++) sum += (own[at] - row[at]) ** 2;
      nearest = Math.min(nearest, sum);
    }
    Object.assign(this, { last: own, nearest });
    return this.slope * nearest;
  }
}

export class Model {
  /** `coordinates(row)` gives a tested vector's place in the unit cube. */
  constructor(space, data, coordinates) {
    Object.assign(this, data);
    // An unordered choice of three or more values has a feature for each, as in models/kriging.py.
    const features = space.parameters.flatMap(({ index, isChoice, ordered, options }) => {
      if (!isChoice || ordered || options.length <= 2) return [(units) => units[index]];
      return options.map(
        (_, place) => (units) => Number(Math.floor(units[index] * options.length) === place) / 2,
      );
    });
    this.modelled = data.modelled.map((at) => features[at]);
    this.held = data.held.map(
      ([at, value]) =>
        (units) =>
          Math.abs(features[at](units) - value) > 1e-9,
    );
    const vectors = data.members.map((row) => coordinates(row));
    const rows = vectors.map((units) => this.featuresOf(units));
    this.omitted = new Omitted(data.omitted, features, vectors);
    this.process = data.terms && new GaussianProcess(data.terms, rows);
    this.buffers = Array.from({ length: 4 }, () => new Float64Array(rows.length));
  }

  featuresOf(units) {
    return this.modelled.map((feature) => feature(units));
  }

  /** What makes predictions quick for points that differ from this one in few parameters. */
  origin(point) {
    const features = this.featuresOf(point.map(({ unit }) => unit));
    return { features, covariances: this.process?.covariances(features) };
  }

  /** The mean on the model's own scale. */
  latent(origin, point) {
    const { process } = this;
    if (!process) return this.mean;
    const features = this.featuresOf(point.map(({ unit }) => unit));
    const covariances = process.covariancesNear(origin, features, this.buffers[0]);
    return process.mean + process.scale * dot(covariances, 0, process.alpha, 0, process.size);
  }

  /** Returns the standard deviation at each point, on the model's own scale. */
  *deviations(origin, points) {
    const { process, buffers } = this;
    if (!process) return points.map(() => this.spread);
    yield* process.factorise();
    const deviations = [];
    for (let first = 0; first < points.length; first += buffers.length) {
      if (first) yield;
      const batch = points.slice(first, first + buffers.length).map((point) => point.map(({ unit }) => unit));
      for (const [at, buffer] of buffers.entries()) {
        process.covariancesNear(origin, this.featuresOf(batch[at] ?? batch[0]), buffer);
      }
      whiten(process.factor, buffers);
      for (const [at, units] of batch.entries()) {
        const variance = Math.max(process.signal - dot(buffers[at], 0, buffers[at], 0, process.size), 0);
        const untested = this.held.some((departs) => departs(units)) ? this.spread ** 2 : 0;
        const unmodelled = process.nugget + untested + this.omitted.variance(units);
        deviations.push(Math.sqrt(process.scale ** 2 * variance + unmodelled));
      }
    }
    return deviations;
  }

  /** The utility for a latent value. `table` is one of `tables`: for all instances, or for one. */
  utility({ losses }, latent) {
    const { nodes } = this;
    let low = 0;
    let high = nodes.length - 1;
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (nodes[middle] <= latent) low = middle;
      else high = middle;
    }
    const share = clamp((latent - nodes[low]) / (nodes[high] - nodes[low]), 0, 1) || 0;
    return this.sign * (losses[low] + share * (losses[high] - losses[low]));
  }

  /** As `Landscape.predict`. Without a deviation, there is only the mean. */
  prediction(table, latent, deviation) {
    const mean = this.utility(table, latent);
    if (deviation === undefined) return { mean, known: true };
    const margin = this.sign * Z * Math.sqrt(deviation ** 2 + table.variance);
    const [low, high] = [this.utility(table, latent - margin), this.utility(table, latent + margin)];
    return { mean, low, high, known: deviation < this.knownBelow };
  }
}
