// The pixels of the map: colours with contour lines, which fade where the model knows little.

import { clamp } from "./numerals.js";

const FAINTEST = 0.22; // opacity

/** For each pixel along an axis: the grid node before it, the node after it, and its share of the way. */
function lookup(units, isDiscrete, size) {
  const [before, after, shares] = [new Int32Array(size), new Int32Array(size), new Float32Array(size)];
  for (let pixel = 0, node = 0; pixel < size; pixel++) {
    const unit = (pixel + 0.5) / size;
    while (node < units.length - 2 && units[node + 1] < unit) node++;
    before[pixel] = node;
    after[pixel] = Math.min(node + 1, units.length - 1);
    const share = clamp((unit - units[node]) / (units[after[pixel]] - units[node]), 0, 1) || 0;
    shares[pixel] = isDiscrete ? Math.round(share) : share;
  }
  return { before, after, shares };
}

/** A grid over two parameters. Values on it are listed row by row, from the bottom left. */
export class Grid {
  constructor(parameters, count, size) {
    this.size = size;
    this.units = parameters.map((parameter) => parameter.grid(count));
    this.lookups = parameters.map(({ isDiscrete }, axis) => lookup(this.units[axis], isDiscrete, size));
  }

  /** The values along one row of pixels, by bilinear interpolation. */
  interpolate(values, row) {
    const [across, up] = this.lookups;
    const width = this.units[0].length;
    const [below, above, share] = [up.before[row] * width, up.after[row] * width, up.shares[row]];
    const nodes = this.units[0].map((_, at) => values[below + at] * (1 - share) + values[above + at] * share);
    const pixels = new Float32Array(this.size);
    for (let pixel = 0; pixel < pixels.length; pixel++) {
      const left = nodes[across.before[pixel]];
      pixels[pixel] = left + across.shares[pixel] * (nodes[across.after[pixel]] - left);
    }
    return pixels;
  }
}

/** Full where the model is sure, and faintest where its deviation is 2.5 times the limit for that. */
export function opacityAt(deviation, knownBelow) {
  if (deviation >= 2.5 * knownBelow) return FAINTEST;
  return 1 - (1 - FAINTEST) * clamp((deviation / knownBelow - 1) / 1.5, 0, 1);
}

/**
 * Draw into `image`, yielding now and then. `shades`, `forbidden` and `inactive` are values on the grid
 * `fine`, and `opacities` on `coarse`. Each whole shade has an entry in `levels`, and three in `colours`.
 */
export function* paint(image, { fine, shades, forbidden, inactive, coarse, opacities, colours, levels }) {
  const { data, width: size } = image;
  const levelsBelow = new Uint8Array(size);
  for (let row = 0; row < size; row++) {
    const [rowShades, barred, unused] = [shades, forbidden, inactive].map((values) =>
      fine.interpolate(values, row),
    );
    const opacity = coarse.interpolate(opacities, row);
    for (let pixel = 0, at = 4 * size * (size - 1 - row); pixel < size; pixel++, at += 4) {
      const shade = Math.round(rowShades[pixel]);
      const level = levels[shade];
      const isContour =
        (row > 0 && level !== levelsBelow[pixel]) || (pixel > 0 && level !== levelsBelow[pixel - 1]);
      levelsBelow[pixel] = level;
      const isDotted = unused[pixel] > 0.5 && pixel % 10 < 2 && row % 10 < 2;
      const isInk = isContour || isDotted;
      const isBarred = barred[pixel] > 0.5;
      for (let channel = 0; channel < 3; channel++) {
        data[at + channel] = isBarred ? 128 : colours[3 * shade + channel] * (isInk ? 0.55 : 1);
      }
      if (isBarred) data[at + 3] = (pixel + row) % 12 < 3 ? 200 : 0;
      else data[at + 3] = 255 * (isInk ? Math.max(opacity[pixel], 0.6) : opacity[pixel]);
    }
    if (row % 32 === 31) yield;
  }
}
