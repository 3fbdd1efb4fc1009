// The list of patients, and one patient with their visits.
import {api, finished, session} from "./api.js";
import {overVisits} from "./charts.js";
import {askFirst, button, card, choice, closeSheet, day, field, form, h, icon, refresh, sheet, showSecret, toast} from "./parts.js";

const SEXES = {F: "Female", M: "Male"};
const isClinician = () => session.user.role === "clinician";
const about = (patient) => `${SEXES[patient.sex]}, ${patient.age}`;
const isWaiting = (scan) => ["queued", "running"].includes(scan.stage);

function badge(scan) {
  if (isWaiting(scan)) return h("span.badge.busy", scan.stage === "queued" ? "Waiting" : "Processing");
  if (scan.stage === "failed") return h("span.badge.failed", "Failed");
  if (scan.diagnosis) return h("span.badge.confirmed", `✓ ${scan.diagnosis}`);
  return h("span.badge", !isClinician() ? "Result" : scan.verdict === "uncertain" ? "Uncertain" : `Like ${scan.verdict}`);
}

function editPatient(patient) {
  const fields = [
    field("Name or study code", {name: "name", maxlength: 120, value: patient?.name}),
    h(".two", choice("Sex", "sex", Object.entries(SEXES), patient?.sex),
      field("Year of birth", {name: "birth_year", type: "number", inputmode: "numeric", min: 1890, value: patient?.birth_year})),
  ];
  sheet(patient ? "Edit patient" : "New patient", form("Save", fields, async (values) => {
    const saved = await api(patient ? `patients/${patient.id}` : "patients", patient ? "PUT" : "POST", values);
    closeSheet();
    if (patient) refresh(); else location.hash = `patient/${saved.id}`;
  }));
}

export async function patientsScreen() {
  const patients = await api("patients");
  if (!isClinician()) return patientScreen(patients[0].id);
  const rows = patients.map((patient) => {
    const last = patient.scans.at(-1);
    return h("a.row", {href: `#patient/${patient.id}`},
      h("span.avatar", [...patient.name][0].toUpperCase()),
      h(".grow", h("b", patient.name), h("small", about(patient), last && ` · ${day(last.visit)}`)), last && badge(last));
  });
  const filter = ({target}) => rows.forEach((row, n) => row.hidden = !patients[n].name.toLowerCase().includes(target.value.toLowerCase()));
  return {
    title: "Patients",
    action: button("Add patient", () => editPatient(), "light"),
    content: patients.length
      ? [h("input", {type: "search", placeholder: "Search", "aria-label": "Search", oninput: filter}), h(".card.rows", rows)]
      : card("No patients yet", h("p.soft", "Add a patient, then upload their scan.")),
    shown: (current) => watch(patients.flatMap((patient) => patient.scans), current),
  };
}

async function watch(scans, current) {
  const waiting = scans.filter(isWaiting).sort((a, b) => a.id - b.id)[0];
  const scan = waiting && await finished(waiting.id, current);
  if (!scan) return;
  toast(scan.stage === "done" ? "The result is ready." : "The scan could not be processed.");
  if (current()) refresh();
}

async function upload(patient) {
  const model = await api("model"), bar = h("progress", {value: 0, hidden: true});
  const today = new Date().toLocaleDateString("sv");
  const asked = Object.entries(model.asks).map(([name, levels], n) => levels
    ? choice(name, `asked${n}`, [["", "In the file"], ...levels.map((level) => [level, level])])
    : field(name, {name: `asked${n}`, type: "number", step: "any", required: false}));
  const fields = [
    field("Scan or row", {name: "file", type: "file"}),
    h("p.soft", `A NIfTI scan, a zipped DICOM series or one row of measures, up to ${model.most_upload_bytes / 2 ** 20} MB. This model was trained on ${model.takes}.`),
    field("Date of the visit", {name: "visit", type: "date", value: today, max: today}),
    asked.length <= 12 && asked, bar,
  ];
  sheet("Upload a scan", form("Upload", fields, async ({file, visit, ...rest}) => {
    if (file.size > model.most_upload_bytes) throw new Error("The file is over the limit.");
    const details = Object.keys(model.asks).map((name, n) => [name, rest[`asked${n}`]]).filter(([, value]) => value);
    const filename = file.name.match(/(\.nii)?\.\w+$/i)?.[0] ?? "";
    const query = new URLSearchParams({filename, visit, details: JSON.stringify(Object.fromEntries(details))});
    bar.hidden = false;
    await api(`patients/${patient.id}/scans?${query}`, "POST", file, (share) => bar.value = share).finally(() => bar.hidden = true);
    closeSheet();
    refresh();
  }));
}

function manage(patient) {
  const access = () => sheet("Access for the patient",
    h("p", "They will see the results that you release, and nothing else."),
    form("Create account", field("Username", {name: "username", autocapitalize: "none", value: patient.username}),
      async (values) => showSecret(await api(`patients/${patient.id}/account`, "POST", values))));
  const erase = () => askFirst("Erase this patient?",
    "Their record, account and results are deleted, and the model forgets them.", async () => {
      await api(`patients/${patient.id}`, "DELETE");
      location.hash = "patients";
    });
  return h(".card.actions", button("Edit", () => editPatient(patient)),
    button(patient.username ? "Reset access" : "Give access", access), button("Erase", erase, "quiet.grave"));
}

export async function patientScreen(id) {
  const patient = await api(`patients/${id}`), measured = patient.scans.filter((scan) => scan.severity !== null);
  const visits = patient.scans.toReversed().map((scan) => h("a.row", {href: `#scan/${scan.id}`},
    h(".grow", h("b", day(scan.visit)), h("small", scan.error || (scan.severity === null ? "" : `Severity ${scan.severity.toFixed(2).replace("-", "−")}`),
      scan.released && isClinician() && " · released")), badge(scan), icon("next")));
  return {
    title: isClinician() ? "Patient" : "Your results",
    back: isClinician() && "#patients",
    content: [
      card(null, h(".between", h("span.avatar.large", [...patient.name][0].toUpperCase()), h(".grow", h("h2", patient.name), h("p.soft", about(patient)))),
        isClinician() && button("Upload a scan", () => upload(patient), "primary")),
      measured.length > 0 && card("Severity over visits", overVisits(measured),
        h("p.soft", "0 is the average of the healthiest group, and 1 that of the most affected.")),
      visits.length ? h(".card.rows", visits) : card(null, h("p.soft", isClinician() ? "No scans yet." : "Your clinician has not released a result yet.")),
      isClinician() && manage(patient),
    ],
    shown: (current) => watch(patient.scans, current),
  };
}
