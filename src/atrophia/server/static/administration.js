// Accounts and the audit log.
import {api, session} from "./api.js";
import {button, choice, closeSheet, field, form, h, refresh, sheet, showSecret, toast} from "./parts.js";

function manage(account, clinicians) {
  const path = `accounts/${account.id}`, done = () => { closeSheet(); refresh(); };
  const heirs = clinicians.filter((other) => other !== account).map(({username}) => [username, username]);
  sheet(account.username, h(".stack",
    button("Reset the password", async () => showSecret(await api(`${path}/secret`, "POST"))),
    button(account.active ? "Disable" : "Enable", () => api(`${path}/active`, "PUT", {active: !account.active}).then(done)),
    account.role === "clinician" && heirs.length > 0 && form("Hand over", choice("Give all their patients to", "username", heirs), async (values) => {
      await api(`${path}/handover`, "POST", values);
      toast(`Their patients are now with ${values.username}.`);
      done();
    }, "quiet")));
}

export async function accountsScreen() {
  const accounts = await api("accounts"), clinicians = accounts.filter(({role}) => role === "clinician");
  const add = () => sheet("New account", form("Create account", [
    field("Username", {name: "username", autocapitalize: "none"}),
    choice("Role", "role", [["clinician", "Clinician"], ["administrator", "Administrator"]]),
  ], async (values) => {
    showSecret(await api("accounts", "POST", values));
    refresh();
  }));
  const rows = accounts.map((account) => h(".row",
    h(".grow", h("b", account.username), h("small", `${account.role} · account ${account.id}`, !account.active && " · disabled")),
    account.username !== session.user.username && button("Manage", () => manage(account, clinicians), "link")));
  return {title: "Accounts", action: button("Add account", add, "light"), content: h(".card.rows", rows)};
}

export async function auditScreen(before) {
  const events = await api(before ? `audit?before=${before}` : "audit"), oldest = events.at(-1)?.id;
  const rows = events.map((event) => h(".row", h(".grow",
    h("span", h("b", event.username ?? (event.account_id ? `Account ${event.account_id}` : "Someone")), ` ${event.action}`),
    h("small", new Date(event.time).toLocaleString(), event.patient_id && ` · patient ${event.patient_id}`, event.scan_id && ` · scan ${event.scan_id}`))));
  return {title: "Audit log", content: [h(".card.rows", rows), oldest > 1 && h("a.link", {href: `#audit/${oldest}`}, "Older")]};
}
