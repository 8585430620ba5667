"use strict";

const content = JSON.parse(document.getElementById("content").textContent);

const floorDivide = (a, b) => (b === 0n ? null : a / b - (a % b !== 0n && a < 0n !== b < 0n ? 1n : 0n));
const least = (a, b) => (a < b ? a : b);
const greatest = (a, b) => (a > b ? a : b);
const FOLDS = { add: (a, b) => a + b, mul: (a, b) => a * b, div: floorDivide, min: least, max: greatest };

// Gives the value of a row of content.formulas at the sizes: a BigInt, or null where it divides by zero.
// A condition is 1n or 0n.
function evaluator(sizes) {
  const known = new Map();

  function compute([operator, ...operands]) {
    if (operator === "int") return BigInt(operands[0]);
    if (operator === "size") return sizes[operands[0]];
    if (operator === "select") return valueOf(operands[valueOf(operands[0]) ? 1 : 2]);
    if (operator === "all") return BigInt(operands.every(valueOf));
    if (operator === "any") return BigInt(operands.some(valueOf));
    const values = operands.map(valueOf);
    const isDefined = !values.includes(null);
    if (operator === "within") return BigInt(isDefined && values[1] <= values[0] && values[0] <= values[2]);
    return isDefined ? values.reduce(FOLDS[operator]) : null;
  }

  function valueOf(row) {
    if (row === null) return null;
    if (!known.has(row)) known.set(row, compute(content.formulas[row]));
    return known.get(row);
  }

  return valueOf;
}

// A bound has to be rounded up to stay one.
function bytesText(bytes, rounded = Math.round) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let [amount, unit] = [Number(bytes), 0];
  while (amount >= 1024 && unit < units.length - 1) [amount, unit] = [amount / 1024, unit + 1];
  return `${unit ? (rounded(amount * 10) / 10).toFixed(1) : rounded(amount)} ${units[unit]}`;
}

const grouped = (number) => number.toLocaleString("en");
const exactBytesText = (bytes) =>
  bytes < 1024n ? `${grouped(bytes)} byte${bytes === 1n ? "" : "s"}` : `${bytesText(bytes)} (${grouped(bytes)} bytes)`;
const compared = (a, b) => (a < b ? -1 : Number(a > b));

const byId = (id) => document.getElementById(id);

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick, className = "") => element("button", { type: "button", onclick, className }, text);
