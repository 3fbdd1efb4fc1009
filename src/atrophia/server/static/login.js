// Signing in, and one's own account.
import {api, session} from "./api.js";
import {button, card, field, form, h, refresh, toast} from "./parts.js";

const username = () => field("Username", {name: "username", autocomplete: "username", autocapitalize: "none"});
const newPassword = () => field("New password, 10 characters or more", {name: "password", type: "password", minlength: 10, autocomplete: "new-password"});

function entrance(action, path, fields, other) {
  const enter = form(action, fields, async (values) => {
    session.user = await api(path, "POST", values);
    if (location.hash === "#secret") history.replaceState(null, "", "#");
    refresh();
  });
  const brand = h(".brand", h("img", {src: "icon.svg", alt: ""}), h("h1", "Atrophia"), h("p", "Brain scans, explained"));
  return {title: "", content: [brand, card(null, enter, other)]};
}

export const signInScreen = () => entrance("Sign in", "login",
  [username(), field("Password", {name: "password", type: "password", autocomplete: "current-password"})],
  h("a.link", {href: "#secret"}, "I have a one-time secret"));

export const activationScreen = () => entrance("Set password", "activation",
  [username(), field("One-time secret", {name: "secret", autocomplete: "one-time-code", autocapitalize: "none"}), newPassword()],
  h("a.link", {href: "#"}, "I have a password"));

export function accountScreen() {
  const signOut = button("Sign out", async () => {
    await api("login", "DELETE");
    session.user = null;
    location.hash = "";
  });
  const current = field("Current password", {name: "current", type: "password", autocomplete: "current-password"});
  const change = form("Change password", [current, newPassword()], async (values) => {
    await api("password", "PUT", values);
    toast("Your password is changed.");
    refresh();
  });
  const who = card(session.user.username, h("p.soft", `Signed in as ${session.user.role}`), signOut);
  return {title: "Account", content: [who, card("Password", change)]};
}
