// Which screen shows.
import {api, session} from "./api.js";
import {accountsScreen, auditScreen} from "./administration.js";
import {accountScreen, activationScreen, signInScreen} from "./login.js";
import {modelScreen} from "./model.js";
import {card, closeSheet, h, icon} from "./parts.js";
import {patientScreen, patientsScreen} from "./patients.js";
import {resultScreen} from "./result.js";

const SCREENS = {
  patients: patientsScreen, patient: patientScreen, scan: resultScreen, model: modelScreen,
  accounts: accountsScreen, audit: auditScreen, me: accountScreen,
};
const ME = ["me", "Account", "me"], MODEL = ["model", "Model", "chart"];
const TABS = {
  clinician: [["patients", "Patients", "people"], MODEL, ME],
  patient: [["patients", "Results", "chart"], ME],
  administrator: [["accounts", "Accounts", "people"], MODEL, ["audit", "Audit log", "list"], ME],
};
let turn = 0, shown;

async function show() {
  const own = ++turn, tabs = TABS[session.user?.role] ?? [];
  const [asked, number] = location.hash.slice(1).split("/");
  const name = Object.hasOwn(SCREENS, asked) ? asked : tabs[0]?.[0];
  const screen = session.user ? SCREENS[name] : asked === "secret" ? activationScreen : signInScreen;
  let view;
  try {
    view = await screen(Number(number));
  } catch (error) {
    view = {title: "Atrophia", back: "#", content: card("That did not work", h("p", error.message))};
  }
  if (own !== turn) return;
  if (shown !== location.hash || !session.user) closeSheet();
  document.body.classList.toggle("outside", !session.user);
  document.querySelector("header").replaceChildren(h(".bar",
    view.back && h("a", {href: view.back, "aria-label": "Back"}, icon("back")), h("h1", view.title), view.action));
  document.querySelector("main").replaceChildren(h(".stack", view.content));
  const current = tabs.find(([tab]) => tab === name) ?? tabs[0];
  document.querySelector("nav").replaceChildren(...tabs.map((tab) =>
    h("a", {href: `#${tab[0]}`, "aria-current": tab === current && "page"}, icon(tab[2]), tab[1])));
  if (shown !== location.hash) scrollTo(0, 0);
  shown = location.hash;
  view.shown?.(() => own === turn);
}

session.user = await api("login").catch(() => null);
addEventListener("hashchange", show);
show();
navigator.serviceWorker?.register("offline.js").catch(() => {});
