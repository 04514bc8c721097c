// Numbers as text. They are written as Python writes them, so that a copied command is the one that would run.

/** `write(digits)`, but with an exact tie rounded to even. JavaScript rounds it away from zero. */
function halfEven(write, digits) {
  const tie = /^(.*[02468])\.?50{24}(e.*)?$/.exec(write(digits + 25));
  return tie ? tie[1] + (tie[2] ?? "") : write(digits);
}

const withLongExponent = (text) => text.replace(/e([+-])(\d)$/, "e$10$2");
const withoutZeros = (text) => text.replace(/(\.\d*?)0+(e|$)/, "$1$2").replace(/\.(e|$)/, "$1");
const exponentOf = (text) => Number(text.split("e")[1]);

function fixed(number, decimals) {
  if (Math.abs(number) >= 1e21) return `${BigInt(number)}${decimals ? "." : ""}${"0".repeat(decimals)}`;
  return halfEven((digits) => number.toFixed(Math.min(digits, 100)), decimals);
}

function scientific(number, decimals) {
  return withLongExponent(halfEven((digits) => number.toExponential(Math.min(digits, 100)), decimals));
}

/** Python's format "g". */
export function general(number, digits) {
  const text = scientific(number, digits - 1);
  const exponent = exponentOf(text);
  return withoutZeros(exponent < -4 || exponent >= digits ? text : fixed(number, digits - 1 - exponent));
}

/** Python's `repr` of a float. */
export function floatText(number) {
  const text = number.toExponential();
  if (exponentOf(text) < -4 || exponentOf(text) >= 16) return withLongExponent(text);
  return Number.isInteger(number) ? `${number}.0` : String(number);
}

/** Python's `round`. */
export function roundTo(number, decimals = 0) {
  if (!Number.isFinite(number)) return number;
  return decimals < 0 ? roundTo(number / 10 ** -decimals) * 10 ** -decimals : Number(fixed(number, decimals));
}

/** Python's `format`, for the parts of a format that explorer/command.py accepts. */
export function formatted(number, isWhole, { plus, zero, width, precision, type }) {
  const size = Math.abs(number);
  const writers = {
    "": () => (isWhole ? String(size) : floatText(size)),
    d: () => String(size),
    f: () => fixed(size, precision),
    e: () => scientific(size, precision),
    g: () => general(size, precision || 1),
    plain: () => plain(size),
  };
  const sign = number < 0 ? "-" : plus ? "+" : "";
  const digits = writers[type]();
  return zero ? sign + digits.padStart(width - sign.length, "0") : (sign + digits).padStart(width);
}

/** As in space/numerals.py: up to 15 significant digits, without an exponent. */
export function plain(number) {
  const decimals = 14 - exponentOf(scientific(number, 14));
  return decimals < 0 ? String(BigInt(Math.trunc(number))) : withoutZeros(fixed(number, decimals));
}

/** As in space/numerals.py: with an exponent where that is shorter. */
export function shortest(number) {
  if (!Number.isFinite(number)) return number > 0 ? "Inf" : "-Inf";
  const text = withoutZeros(scientific(number, 14));
  return text.length < plain(number).length ? text : plain(number);
}

/** For the reader: three significant digits, or as many more as show a tenth of `spread`. */
export function figure(number, spread = Infinity) {
  if (!Number.isFinite(number) || number === 0) return String(number || 0);
  const size = Math.floor(Math.log10(Math.abs(number)));
  const needed = spread > 0 ? size - Math.floor(Math.log10(spread)) + 2 : 0;
  return general(number, Math.min(12, Math.max(3, needed, size < 7 ? size + 1 : 0)));
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const clamp = (number, low, high) => Math.min(Math.max(number, low), high);
