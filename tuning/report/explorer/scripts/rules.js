// Conditions, dependent bounds and forbidden rules, as in space/rules.py. There, `undefined` is UNKNOWN.

import { roundTo, shortest } from "./numerals.js";

/** An operator whose result is unknown if an operand is, or if it has no answer. */
function known(operator) {
  return (...operands) => {
    const result = operands.includes(undefined) ? undefined : operator(...operands);
    return Number.isNaN(result) ? undefined : result;
  };
}

/** `and` and `or`, in three-valued logic. */
function connective(decisive) {
  return (...operands) => {
    if (operands.some((operand) => operand !== undefined && Boolean(operand) === decisive)) return decisive;
    return operands.includes(undefined) ? undefined : !decisive;
  };
}

function floorTo(number, decimals = 0) {
  const nearest = roundTo(number, decimals);
  const isOnStep = decimals !== 0 && Math.abs(nearest - number) <= 1e-15 * Math.abs(number);
  return nearest <= number || isOnStep ? nearest : roundTo(nearest - 10 ** -decimals, decimals);
}

/** With the divisor's sign. */
function remainder(dividend, divisor) {
  const rest = dividend % divisor;
  return rest && Math.sign(rest) !== Math.sign(divisor) ? rest + divisor : rest;
}

function quotient(dividend, divisor) {
  return divisor ? Math.round((dividend - remainder(dividend, divisor)) / divisor) : dividend / divisor;
}

const ascending = (left, right) => (left > right) - (left < right); // for text as well as numbers
const swapCase = (letter) => (letter === letter.toLowerCase() ? letter.toUpperCase() : letter.toLowerCase());

const OPERATORS = {
  and: connective(false),
  or: connective(true),
  not: known((value) => !value),
  in: (value, ...options) => options.includes(value),
  "==": known((left, right) => left === right),
  "!=": known((left, right) => left !== right),
  "<": known((left, right) => left < right),
  "<=": known((left, right) => left <= right),
  ">": known((left, right) => left > right),
  ">=": known((left, right) => left >= right),
  "+": known((left, right) => left + right),
  "-": known((left, right) => left - right),
  "*": known((left, right) => left * right),
  "/": known((left, right) => (Number(right) ? left / right : undefined)),
  min: known((...values) => values.toSorted(ascending)[0]),
  max: known((...values) => values.toSorted(ascending).at(-1)),
  abs: known(Math.abs),
  divide: known((left, right) => left / right),
  quotient: known(quotient),
  remainder: known(remainder),
  power: known((base, exponent) => base ** exponent),
  sqrt: known(Math.sqrt),
  exp: known(Math.exp),
  log: known(Math.log),
  log2: known(Math.log2),
  log10: known(Math.log10),
  truncate: known(Math.trunc),
  round: known(roundTo),
  floor: known(floorTo),
  ceiling: known((number, decimals) => -floorTo(-number, decimals)),
  number: known((value) => (String(value).trim() ? Number(value) : undefined)),
  text: known((value) => (typeof value === "number" ? shortest(value) : String(value).toUpperCase())),
  alphabetical: known((text) => `${text.toLowerCase()}\0${[...text].map(swapCase).join("")}`),
  is_unknown: (value) => value === undefined,
};

/** A function from the parameters' values to a rule's value. A rule is a constant or `[operator, ...rules]`. */
export function compileRule(rule) {
  if (!Array.isArray(rule)) return () => rule;
  const [operator, ...operands] = rule;
  if (operator === "param") return (values) => values[operands[0]];
  const parts = operands.map(compileRule);
  return (values) => OPERATORS[operator](...parts.map((part) => part(values)));
}
