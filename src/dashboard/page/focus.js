// Keeps the keyboard's place when what has the focus is moved, disabled or taken away.

const CONTROLS = "a, button, input, select, summary, textarea";

/** The stand-in holds the focus for the owner, which gets it back if it can be used again. @type {{ owner: HTMLElement, standIn: HTMLElement } | null} */
let loan = null;

/** @param {() => void} change */
export function keepingFocus(change) {
  const active = /** @type {HTMLElement | null} */ (document.activeElement);
  if (!active || active === document.body) return change();
  const owner = loan?.standIn === active ? loan.owner : active;
  const places = surroundings(active);
  change();
  if (document.activeElement !== active && document.activeElement !== document.body) return;
  const usable = [owner, active].find(isUsable);
  if (usable) return void (usable === document.activeElement || usable.focus({ preventScroll: true }));

  // Never a control, which a second press of the same key would set off.
  const near = places.flatMap(({ node, next, parent }) => (node.isConnected ? [parent] : [next, parent]));
  const standIn = near.find((other) => other && isUsable(other) && !other.matches(CONTROLS));
  if (!standIn) return;
  if (!standIn.hasAttribute("tabindex")) standIn.tabIndex = -1;
  standIn.focus({ preventScroll: true });
  loan = { owner, standIn };
}

/** From the element outwards. @param {HTMLElement} element */
function surroundings(element) {
  const places = [];
  for (let node = element; node.parentElement; node = node.parentElement) {
    places.push({
      node,
      next: /** @type {HTMLElement | null} */ (node.nextElementSibling),
      parent: node.parentElement,
    });
  }
  return places;
}

/** @param {HTMLElement} element */
function isUsable(element) {
  return element.checkVisibility() && !element.matches(":disabled");
}
