// Building elements. A string only ever becomes a text node or an attribute's value.

/** `h("a.link", {href, onclick, style: {"--share": 0.5}}, ...children)`; false and null are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name === "style") setStyle(element, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

export function setStyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

function present(children) {
  return children.flat(Infinity).filter((one) => one || one === 0);
}

const CONTROLS = "a, button, select, input";

/** Replace an element's children, and keep the keyboard's place among them. */
export function fill(element, ...children) {
  const wanted = present(children);
  if (wanted.length === 1 && element.childNodes.length === 1 && element.firstChild === wanted[0])
    return;
  const identity = (one) => one.dataset.key ?? one.getAttribute("href") ?? one.textContent;
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  element.replaceChildren(...wanted);
  if (!focused) return;
  const same = [...element.querySelectorAll(CONTROLS)].find((one) => identity(one) === focused);
  same?.focus({ preventScroll: true });
}

export const percent = (share) => `${share * 100}%`;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
