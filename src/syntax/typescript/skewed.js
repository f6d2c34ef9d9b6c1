// Another value of the same type and size. This goes into the file under test, which may be strict TypeScript.
// @ts-ignore
function autoknitSkewed(value, isInner = false) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return value + 1;
  if (typeof value === "string") return value.replace(/.$/, (last) => (last === "x" ? "y" : "x"));
  // @ts-ignore
  if (Array.isArray(value)) return value.map((inner) => autoknitSkewed(inner, true));
  // @ts-ignore
  if (value instanceof Promise) return value.then((inner) => autoknitSkewed(inner, isInner));
  if (value && value.constructor === Object && !value.$$typeof) {
    const other = { ...value };
    for (const key in other) other[key] = autoknitSkewed(other[key], true);
    if (isInner || JSON.stringify(other) !== JSON.stringify(value)) return other;
  }
  if (isInner) return value;
  // A fault that changes nothing must not pass for one that the tests have missed.
  throw new TypeError("autoknit cannot change this result");
}
