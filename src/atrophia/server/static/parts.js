// The pieces that screens are made of. Text only ever becomes a text node, never markup.
const SVG = new Set(["svg", "path", "line", "circle", "text", "rect"]);
const ICONS = {
  back: "M15 5l-7 7 7 7",
  next: "M9 6l6 6-6 6",
  people: "M3 20c0-4 3-6 6-6s6 2 6 6M9 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7M16 4.5a3.3 3.3 0 010 6.2M18 14.5c2 .8 3 2.8 3 5.5",
  chart: "M4 4v16h16M8 15l4-5 3 3 5-7",
  list: "M8 6h12M8 12h12M8 18h12M4 6h.01M4 12h.01M4 18h.01",
  me: "M5 20c0-4 3.5-6 7-6s7 2 7 6M12 11a3.5 3.5 0 100-7 3.5 3.5 0 000 7",
};

export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

export const icon = (name) => h("svg.icon", {viewBox: "0 0 24 24", "aria-hidden": "true"}, h("path", {d: ICONS[name]}));
export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const field = (label, attributes) => h("label", label, h("input", {required: true, ...attributes}));
export const choice = (label, name, options, chosen) => h("label", label, h("select", {name},
  options.map(([value, text]) => h("option", {value, selected: value === chosen}, text))));
export const refresh = () => dispatchEvent(new Event("hashchange"));
export const day = (text, month = "short") =>
  new Date(text.length === 10 ? `${text}T12:00` : text).toLocaleDateString([], {day: "numeric", month, year: "numeric"});
export const percent = (share) => share < 0.01 ? "under 1%" : share > 0.99 ? "over 99%" : `${Math.round(100 * share)}%`;
export const signed = (value, digits) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(digits);

let hiding;
export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(hiding);
  hiding = setTimeout(() => node.textContent = "", 5000);
}

export function button(text, act, kind = "quiet") {
  const node = h(`button.${kind}`, {type: "button"}, text);
  node.onclick = async () => {
    node.disabled = true;
    try { await act(); } catch (error) { toast(error.message); }
    node.disabled = false;
  };
  return node;
}

export function form(action, fields, submit, kind = "primary") {
  const problem = h("p.problem", {role: "alert"}), send = h(`button.${kind}`, action);
  const node = h("form", fields, problem, send);
  node.onsubmit = async (event) => {
    event.preventDefault();
    problem.textContent = "";
    send.disabled = true;
    try { await submit(Object.fromEntries(new FormData(node))); } catch (error) { problem.textContent = error.message; }
    send.disabled = false;
  };
  return node;
}

export function sheet(title, ...content) {
  closeSheet();
  const close = h("button.link", {type: "button", onclick: closeSheet}, "Close");
  const node = h("dialog", {onclose: () => node.remove()}, h(".between", h("h2", title), close), content);
  document.body.append(node);
  node.showModal();
}

export const closeSheet = () => document.querySelector("dialog")?.remove();

export function showSecret({username, secret}) {
  sheet("One-time secret",
    h("p", `Give this to ${username}, who sets a password with it within 7 days. It is shown only now.`),
    h("p.secret", secret));
}

export function askFirst(title, warning, act) {
  sheet(title, h("p", warning), form("Yes, delete for good", [], act, "danger"));
}
