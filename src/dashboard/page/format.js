// Figures and names, as people read them.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

export const number = whole.format;

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A figure that leaves out unmetered turns is only a floor. @param {number | null} amount @param {number} unmetered */
export function tokens(amount, unmetered, format = number) {
  return amount === null ? "unknown" : format(amount) + (unmetered ? " + unknown" : "");
}

/** @param {Spent} spent */
export function briefTokens({ token_used, unmetered_turns }) {
  return tokens(token_used, unmetered_turns, short.format);
}

/** To the cent, unless it is less than one. @param {number} amount */
export function dollars(amount, digits = amount > 0 && amount < 0.01 ? 4 : 2) {
  return amount > 0 && amount < 0.00005 ? "<$0.0001" : `$${amount.toFixed(digits)}`;
}

/** Not rounded, since a person gave it. @param {number} amount */
export function limitInDollars(amount) {
  return Number(amount.toFixed(2)) === amount ? dollars(amount, 2) : `$${amount}`;
}

/** Where a price or a count is missing, what is known is only a floor. @param {Cost} spent @param {number} [digits] */
export function cost({ cost_usd, known_cost_usd }, digits, unknown = "cost unknown") {
  if (cost_usd !== null) return dollars(cost_usd, digits);
  return known_cost_usd > 0 ? `at least ${dollars(known_cost_usd, digits)}` : unknown;
}

/** @param {number | null} share */
export function percent(share) {
  return share === null ? "–" : `${Math.round(share * 100)}%`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.round(ms / 1000);
  if (ms < 9950) return `${Number((ms / 1000).toFixed(ms < 95 ? 2 : 1))}s`;
  if (seconds < 60) return `${seconds}s`;
  const [large, small, units] =
    seconds < 3600 ? [seconds / 60, seconds % 60, "ms"] : [seconds / 3600, (seconds / 60) % 60, "hm"];
  return `${Math.floor(large)}${units[0]}${small < 1 ? "" : ` ${Math.floor(small)}${units[1]}`}`;
}

/** @param {number | null} time */
export function ago(time) {
  if (time === null) return "";
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return relative.format(-minutes, "minute");
  return minutes < 1440
    ? relative.format(-Math.floor(minutes / 60), "hour")
    : relative.format(-Math.floor(minutes / 1440), "day");
}

/** `needs_human` as `Needs human`. @param {string} name */
export function words(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {number[]} amounts */
export function sum(amounts) {
  return amounts.reduce((total, amount) => total + amount, 0);
}
