// Says what makes the page scroll sideways, if anything does. Playwright runs it in the page.
() => {
  const root = document.scrollingElement ?? document.documentElement;
  const clips = (element) => getComputedStyle(element).overflowX !== "visible";
  const isLocked = (element) => ["hidden", "clip"].includes(getComputedStyle(element).overflowX);
  const excess = root.scrollWidth - root.clientWidth;
  if (excess <= 1 || !document.body || [document.documentElement, document.body].some(isLocked)) return null;

  const isClipped = (element) => {
    const parent = element.parentElement;
    return parent !== null && parent !== document.body && (clips(parent) || isClipped(parent));
  };
  const box = (element) => element.getBoundingClientRect();
  const reach = (element) => Math.max(box(element).right - root.clientWidth, -box(element).left);
  const name = (element) =>
    element.localName + (element.id ? `#${element.id}` : ["", ...element.classList].slice(0, 3).join("."));

  const elements = [document.body, ...document.body.querySelectorAll("*")].filter((element) => !isClipped(element));
  const widest =
    elements
      .filter((element) => reach(element) > 1 && reach(element) <= excess + 1)
      .sort((a, b) => reach(b) - reach(a))[0] ??
    // Text that does not wrap sticks out of a box that fits.
    elements.findLast((element) => !clips(element) && element.scrollWidth > element.clientWidth + 1) ??
    document.body;
  const width = Math.round(Math.max(box(widest).width, widest.scrollWidth));
  const text = widest.textContent.trim().replace(/\s+/g, " ").slice(0, 40);
  return (
    `at a width of ${innerWidth} px it scrolls sideways by ${excess} px. The widest element is ` +
    `\`${name(widest.parentElement)} > ${name(widest)}\`${text && ` ("${text}")`}, at ${width} px. ` +
    "Let it shrink or wrap, or scroll in a box of its own"
  );
};
