// Describes elements, and changes the page to match. Strings only ever become text, and what stays is not touched,
// so focus, selection, scrolling and half-written answers outlast a live update.

const SVG = "http://www.w3.org/2000/svg";
/** What the reader can change, so that the attribute says only how it began. */
const STATES = ["value", "checked", "selected"];

/** @type {WeakMap<Node, { key: string, view: View | string }>} */
const shown = new WeakMap();

/**
 * `selector` is a tag with any classes, as in `a.button`. Among the props, `key` names an element within a list,
 * `style` is an object, `on…` are handlers, and `created` is called with the new element.
 * @param {string} selector @param {Record<string, any> | null} [props] @param {...Content} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  return { tag, props: { ...props, class: [...classes, props?.class].filter(Boolean).join(" ") || null }, children };
}

/** @param {Element} parent @param {Content} content */
export function patch(parent, content) {
  const wanted = flatten(content, "", new Map());
  /** @type {Map<string, ChildNode>} */
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = shown.get(node)?.key;
    if (key && wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, view] of wanted) {
    const node = kept.get(key) ?? create(parent, view);
    update(node, shown.get(node)?.view, view);
    shown.set(node, { key, view });
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (!kept.has(key) && typeof view !== "string") view.props.created?.(node);
  }
}

/**
 * Builds a large view once for each piece of data.
 * @template {object} T @param {(data: T) => View} build @returns {(data: T) => View}
 */
export function memo(build) {
  /** @type {WeakMap<T, View>} */
  const views = new WeakMap();
  return (data) => views.get(data) ?? /** @type {View} */ (views.set(data, build(data)).get(data));
}

/**
 * Each is known by where it stands, so content that comes and goes does not disturb its neighbours.
 * @param {Content} content @param {string} place @param {Map<string, View | string>} into
 */
function flatten(content, place, into) {
  if (Array.isArray(content)) {
    content.forEach((child, index) => {
      const key = typeof child === "object" && child && !Array.isArray(child) ? child.props.key : undefined;
      flatten(child, `${place}/${key === undefined ? index : `=${key}`}`, into);
    });
  } else if (typeof content === "object" && content) into.set(`${place}:${content.tag}`, content);
  else if (content || content === 0) into.set(`${place}:`, String(content));
  return into;
}

/** @param {Element} parent @param {View | string} view */
function create(parent, view) {
  if (typeof view === "string") return document.createTextNode("");
  const isDrawing = view.tag === "svg" || parent.namespaceURI === SVG;
  return isDrawing ? document.createElementNS(SVG, view.tag) : document.createElement(view.tag);
}

/** @param {Node} node @param {View | string | undefined} old @param {View | string} view */
function update(node, old, view) {
  if (old === view) return;
  if (typeof view === "string") return void (node.nodeValue = view);
  const element = /** @type {HTMLElement} */ (node);
  const before = typeof old === "object" ? old.props : {};
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    if (value === before[name] || name === "key" || name === "created") continue;
    if (name === "style") {
      for (const property of Object.keys({ ...before.style, ...value })) {
        if (value?.[property] !== before.style?.[property])
          element.style.setProperty(property, value?.[property] ?? "");
      }
    } else if (name.startsWith("on") || STATES.includes(name)) {
      // Even the same text, if it is set again, ends an input method's composing.
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  patch(element, view.children);
}
