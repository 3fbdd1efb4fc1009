// The model: where it comes from, how right it has been, and its versions.
import {api, session} from "./api.js";
import {runningAccuracy} from "./charts.js";
import {card, day, h} from "./parts.js";

const figure = (value, label) => h(".figure", h("b", value), h("small", label));
const share = (part, whole) => whole ? `${Math.round(100 * part / whole)}%` : "–";

function record({accuracy, classes}) {
  const {confirmed, right, uncertain, right_when_certain: sure, confusion, running} = accuracy;
  if (!confirmed) return h("p.soft", "This fills in as clinicians confirm diagnoses.");
  return [
    h(".figures", figure(String(confirmed), "confirmed"), figure(share(right, confirmed), "right"),
      figure(share(sure, confirmed - uncertain), `right of ${confirmed - uncertain} not uncertain`)),
    runningAccuracy(running),
    h("table", h("tr", h("th"), classes.map((name) => h("th", `Called ${name}`))),
      confusion.map((counts, n) => h("tr", h("th", classes[n]), counts.map((count) => h("td", count))))),
    h("p.soft", "Each prediction was made before its diagnosis was learned. Confirmations that follow the prediction make this read high."),
  ];
}

export async function modelScreen() {
  const model = await api("model"), [now] = model.versions, fixed = (value) => value?.toFixed(2) ?? "–";
  const trained = Object.entries(model.trained_on).map(([name, count]) => `${count} ${name}`).join(" and ");
  const versions = model.versions.map((version) => h(".row",
    h(".grow", h("b", `Version ${version.id}`), h("small", `${day(version.created)} · ${version.cause} · ${version.patients} of this clinic’s patients`)),
    session.user.role === "administrator" && version.has_statistics && h("a.link", {href: `api/model/file?version=${version.id}`}, "Download")));
  const content = [
    card(model.title, h(".figures", figure(String(now.id), "version"), figure(String(now.patients), "learned here"), figure(fixed(model.auc.value), "AUC in training")),
      h("p.soft", `Trained on ${trained}${model.simulated ? ", all simulated" : ""}. The AUC’s 95% interval is ${fixed(model.auc.low)}–${fixed(model.auc.high)}, by ${model.auc_design}.`,
        !model.learns && " This kind of model does not learn from confirmations.")),
    model.calibration_predates_updates && h("p.notice", "Its calibration and its AUC date from before the updates."),
    card("Before confirmation", record(model)),
    h(".card.rows", versions),
  ];
  return {title: "Model", content};
}
