// The words and numbers that describe a box.
import { data, root } from "./boxes.js";

const SCALES = [
  [["nanoseconds", "ns", 1], ["microseconds", "us", 1e3], ["milliseconds", "ms", 1e6], ["seconds", "s", 1e9]],
  [["bytes", "B", 1], ["kilobytes", "KiB", 2 ** 10], ["megabytes", "MiB", 2 ** 20], ["gigabytes", "GiB", 2 ** 30]],
];

function quantity(digits) {
  const value = digits / 10 ** data.decimals;
  const scales = SCALES.find((list) => list.some(([unit]) => unit === data.unit));
  if (!scales) return value.toLocaleString("en") + (data.unit === "count" ? "" : " " + data.unit);
  const amount = value * scales.find(([unit]) => unit === data.unit)[2];
  const [, symbol, size] = scales.filter((scale, i) => !i || Math.abs(amount) >= scale[2]).pop();
  return `${(amount / size).toLocaleString("en", { maximumSignificantDigits: 4 })} ${symbol}`;
}

// The sides of a comparison are means or scaled sums, whose last decimals are only rounding.
function rounded(digits) {
  const needless = Math.min(data.decimals, String(Math.abs(digits)).length - 3);
  return data.compares && needless > 0 ? Math.round(digits / 10 ** needless) * 10 ** needless : digits;
}

export const percent = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(2) + "%";

const weight = (digits) => `${quantity(rounded(digits))} (${percent(digits, root.total)})`;

function changeFrom(base, now) {
  const change = rounded(now) - rounded(base), sign = change > 0 ? "+" : "";
  return `${quantity(rounded(base))}, change ${sign}${quantity(change)}` +
    (base ? ` (${sign}${percent(change, rounded(base))})` : "");
}

export function describe(box) {
  const { face, samples } = box, hasSelf = box.meaning === "total";
  return [
    face.name,
    face.file && face.file + (face.line ? ":" + face.line : ""),
    [face.module, face.kind].filter(Boolean).join(", "),
    `${box.meaning} ${weight(box.total)}` +
      (samples ? `, ${samples.toLocaleString("en")} sample${samples === 1 ? "" : "s"}` : ""),
    hasSelf && `self ${weight(box.self)}`,
    data.compares && `base ${changeFrom(box.base, box.total)}`,
    data.compares && hasSelf && `base self ${changeFrom(box.baseSelf, box.self)}`,
  ].filter(Boolean);
}
