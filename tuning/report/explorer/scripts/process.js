// The Gaussian process of models/process.py, with the kernel of models/kernel.py.
//
// With n cells, a mean takes about n steps and a variance n^2 / 2. So means are given at once, and variances by
// a generator, which yields often enough for the page to keep answering.

const MOST_CACHED = 2000; // features' terms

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

/** The Legendre polynomials from degree 1 on, each times its size. */
function polynomials(value, sizes) {
  const x = 2 * value - 1;
  const plain = [1, x];
  for (let n = 1; n < sizes.length; n++)
    plain.push(((2 * n + 1) * x * plain[n] - n * plain[n - 1]) / (n + 1));
  return sizes.map((size, at) => size * plain[at + 1]);
}

export class Process {
  /** `rows` holds the features of each cell. */
  constructor(terms, rows) {
    Object.assign(this, terms, { rows, size: rows.length });
    this.inputs = this.sizes.map((_, feature) => Float64Array.from(rows, (row) => row[feature]));
    this.bases = this.sizes.map((sizes, feature) => rows.flatMap((row) => polynomials(row[feature], sizes)));
    this.trends = Float64Array.from(rows, (row) => this.trend(row));
    this.cache = this.sizes.map(() => new Map());
    this.cached = 0;
    this.factorised = 0; // rows of the Cholesky factor
    this.buffers = Array.from({ length: 5 }, () => new Float64Array(rows.length));
  }

  trend(features) {
    const distance = features.reduce((sum, value, at) => sum + (value - this.anchor[at]) ** 2, 0);
    return this.trendSize * (distance - this.meanDistance);
  }

  /** Add what one feature gives to the squared distances and the main effects' covariances with the cells. */
  addTerms(feature, value, { squares, main }) {
    const [own, basis, inputs] = [
      polynomials(value, this.sizes[feature]),
      this.bases[feature],
      this.inputs[feature],
    ];
    const weight = 3 / this.lengths[feature] ** 2;
    for (let row = 0; row < squares.length; row++) {
      squares[row] += weight * (value - inputs[row]) ** 2;
      main[row] += dot(own, 0, basis, row * own.length, own.length);
    }
  }

  /** Those terms for some features, as [feature, value] pairs, and the first `count` cells. */
  terms(entries, count = this.size) {
    const terms = { squares: new Float64Array(count), main: new Float64Array(count) };
    for (const [feature, value] of entries) this.addTerms(feature, value, terms);
    return terms;
  }

  /** Curves and maps come back to the same values at every move. */
  cachedTerms(feature, value) {
    if (!this.cache[feature].has(value)) {
      if (++this.cached % MOST_CACHED === 0) for (const terms of this.cache) terms.clear();
      this.cache[feature].set(value, this.terms([[feature, value]]));
    }
    return this.cache[feature].get(value);
  }

  /** What makes predictions quick for points that differ from this one in few features. */
  origin(features, count = this.size) {
    return { features, ...this.terms(features.entries(), count) };
  }

  /** Write the kernel's covariances with the origin's cells to `signal`. */
  signal(origin, features, signal) {
    const squares = this.buffers[4];
    squares.set(origin.squares);
    signal.set(origin.main);
    for (let feature = 0; feature < features.length; feature++) {
      if (features[feature] === origin.features[feature]) continue;
      const added = this.cachedTerms(feature, features[feature]);
      const removed = this.cachedTerms(feature, origin.features[feature]);
      for (let row = 0; row < this.size; row++) {
        squares[row] += added.squares[row] - removed.squares[row];
        signal[row] += added.main[row] - removed.main[row];
      }
    }
    const { variance, pairs, trends } = this;
    for (let row = 0, trend = this.trend(features); row < origin.main.length; row++) {
      const distance = Math.sqrt(Math.max(squares[row], 0));
      signal[row] +=
        pairs * signal[row] ** 2 + variance * (1 + distance) * Math.exp(-distance) + trend * trends[row];
    }
    return signal;
  }

  /** The posterior mean on each instance. */
  means(origin, features) {
    const signal = this.signal(origin, features, this.buffers[0]);
    const { places, alpha } = this;
    const sums = new Float64Array(this.levels.length);
    for (let row = 0; row < this.size; row++) sums[places[row]] += signal[row] * alpha[row];
    const shared = sums.reduce((sum, one) => sum + one);
    return this.correlated(sums).map((sum, at) => this.levels[at] + this.scale * (shared + this.own * sum));
  }

  /** The product of `Process.correlations` with a weight for each instance. */
  correlated(weights) {
    const totals = new Float64Array(this.loadings[0].length);
    for (const [instance, row] of this.loadings.entries())
      for (let at = 0; at < row.length; at++) totals[at] += row[at] * weights[instance];
    return this.loadings.map(
      (row, at) => dot(row, 0, totals, 0, row.length) + (1 - dot(row, 0, row, 0, row.length)) * weights[at],
    );
  }

  /**
   * Of two points' values, each averaged over instances with some weights. `overlap` is the sum of the weights'
   * products, and `ofOwn` is the same with the instances' correlations between them.
   */
  covariance(signal, overlap, ofOwn) {
    return signal * (1 + this.own * ofOwn) + 1 + this.level * overlap;
  }

  priorVariance(features, overlap, ofOwn) {
    const basis = this.sizes.flatMap((sizes, at) => polynomials(features[at], sizes));
    const main = dot(basis, 0, basis, 0, basis.length);
    return this.covariance(
      this.variance + main + this.pairs * main ** 2 + this.trend(features) ** 2,
      overlap,
      ofOwn,
    );
  }

  /** The Cholesky factor L would add megabytes to the page, so it is made here. This can be interrupted. */
  *factorise() {
    this.factor ??= new Float64Array(rowStart(this.size));
    this.onSeeds ??= new Map(); // the cells so far that have a share in each seed
    const { factor, places, onSeeds } = this;
    while (this.factorised < this.size) {
      const row = this.factorised++;
      const [start, features] = [rowStart(row), this.rows[row]];
      const isOwn = this.loadings.map((_, instance) => Number(instance === places[row]));
      const ofOwn = this.correlated(isOwn);
      const covariances = this.signal(this.origin(features, row), features, new Float64Array(row)).map(
        (signal, column) => this.covariance(signal, isOwn[places[column]], ofOwn[places[column]]),
      );
      for (const seed of this.seeds[row]) {
        if (!onSeeds.has(seed)) onSeeds.set(seed, []);
        for (const column of onSeeds.get(seed))
          covariances[column] += this.shift / this.counts[row] / this.counts[column];
        onSeeds.get(seed).push(row);
      }
      for (let column = 0; column < row; column++) {
        const other = rowStart(column);
        const rest = covariances[column] - dot(factor, start, factor, other, column);
        factor[start + column] = rest / factor[other + column];
      }
      const variance = this.priorVariance(features, 1, 1) + this.noises[row];
      factor[start + row] = Math.sqrt(variance - dot(factor, start, factor, start, row));
      yield;
    }
  }

  /** Returns the posterior variance at each of some features, for a weighted average of the instances. */
  *variances(origin, all, mixture) {
    yield* this.factorise();
    const [buffers, overlap] = [this.buffers.slice(0, 4), dot(mixture, 0, mixture, 0, mixture.length)];
    const correlated = this.correlated(mixture);
    const ofOwn = dot(mixture, 0, correlated, 0, mixture.length);
    const variances = [];
    for (let first = 0; first < all.length; first += buffers.length) {
      if (first) yield;
      const batch = all.slice(first, first + buffers.length);
      for (const [at, buffer] of buffers.entries()) {
        this.signal(origin, batch[at] ?? batch[0], buffer);
        for (let row = 0; row < this.size; row++)
          buffer[row] = this.covariance(buffer[row], mixture[this.places[row]], correlated[this.places[row]]);
      }
      whiten(this.factor, buffers);
      for (const [at, features] of batch.entries()) {
        const explained = dot(buffers[at], 0, buffers[at], 0, this.size);
        const prior = this.priorVariance(features, overlap, ofOwn);
        variances.push(this.scale ** 2 * Math.max(prior - explained, 0));
      }
    }
    return variances;
  }
}
