// Building the page. Text only ever becomes a text node, so no label can be taken for markup.

const isShown = (child) => child !== null && child !== undefined && child !== false;

/** An element, as in `h("p.note", { title: "…", onclick }, "text", child)`. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  fill(element, children);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (/^(aria-|data-|list$|role$)/.test(name)) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

/** Replace an element's children. Lists are flattened; null and false are left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity).filter(isShown)) fragment.append(child);
  element.replaceChildren(fragment);
}

let ids = 0;
export const newId = () => `id-${++ids}`;

/** The address of a view. */
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const heading = (title, lead, ...actions) =>
  h(
    "header.heading",
    h("div", h("h1", title), lead && h("p.muted", lead)),
    h("div.actions", actions),
  );

export const card = (title, lead, ...children) =>
  h("section.card", h("header", h("h2", title), lead && h("p.muted", lead)), children);

export const badge = (text) => h(text === "live" ? "span.badge.accent" : "span.badge", text);

export function saveFile(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
