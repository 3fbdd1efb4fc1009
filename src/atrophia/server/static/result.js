// One result: in words, among the groups, in 3D, and what the clinician says of it.
import {api, finished, session} from "./api.js";
import {amongGroups, tone} from "./charts.js";
import {askFirst, button, card, day, h, percent, refresh, signed, toast} from "./parts.js";

const VIEWS = ["Left cortex", "Right cortex", "Left hippocampus", "Right hippocampus"];
let plotly, drawn;

function loadPlotly() {
  return plotly ??= new Promise((onload, fail) => {
    const onerror = () => { plotly = null; fail(new Error("The 3D viewer could not be loaded.")); };
    document.head.append(h("script", {src: "plotly.js", onload, onerror}));
  });
}

function viewer(scan) {
  const stage = h(".stage");
  const open = async (index) => {
    const view = VIEWS[index].toLowerCase().replace(" ", "-");
    tabs.forEach((tab, n) => tab.setAttribute("aria-pressed", n === index));
    const [figure] = await Promise.all([api(`scans/${scan.id}/surfaces/${view}`), loadPlotly()]);
    if (!stage.isConnected || tabs[index].getAttribute("aria-pressed") !== "true") return;
    if (drawn) Plotly.purge(drawn);  // a browser allows only a few 3D canvases
    drawn = stage;
    const layout = {...figure.layout, height: 320, font: {family: "inherit", size: 12}};
    await Plotly.newPlot(stage, figure.data, layout, {responsive: true, displayModeBar: false});
    stage.dataset.view = view;
  };
  const tabs = VIEWS.map((name, index) => button(name, () => open(index), "tab"));
  return [card("The brain in 3D", h(".tabs", tabs), stage, h("p.soft", "Drag to turn it.")), () => tabs[0].click()];
}

function ranks(regions, full, digits) {
  return h("ol.ranks", regions.map(({name, value}) => h("li", h("span", name),
    h(`i.${value < 0 ? "low" : "high"}`, {style: `width: ${100 * Math.min(Math.abs(value) / full, 1)}%`}), h("span", signed(value, digits)))));
}

function decision(scan) {
  const {groups, learnable} = scan.result;
  const send = async (method, body) => {
    const {version} = await api(`scans/${scan.id}/confirmation`, method, body);
    toast(learnable ? `Saved. The model is now version ${version}.` : "Saved.");
    refresh();
  };
  const options = groups.map(({name}) => {
    const option = button(name, () => send("PUT", {diagnosis: name}), "tab");
    option.setAttribute("aria-pressed", name === scan.diagnosis);
    return option;
  });
  const release = button(scan.released ? "Withhold from the patient" : "Release to the patient", async () => {
    await api(`scans/${scan.id}/release`, "PUT", {released: !scan.released});
    refresh();
  }, scan.released ? "quiet" : "primary");
  return card("Your diagnosis",
    h("p.soft", scan.diagnosis ? `Confirmed as ${scan.diagnosis}. Choose another to correct it.` : "Confirm the diagnosis once you know it from more than this scan.",
      learnable ? " The model learns from it." : " The model will not learn from this scan."),
    h(".tabs", options), scan.diagnosis && button("Withdraw the confirmation", () => send("DELETE"), "link"), release);
}

export async function resultScreen(id) {
  const scan = await api(`scans/${id}`), {result} = scan, isClinician = session.user.role === "clinician";
  const frame = {title: day(scan.visit, "long"), back: `#patient/${scan.patient_id}`};
  const erase = isClinician && button("Delete this scan", () => askFirst("Delete this scan?", "Its result goes, and the model forgets it.", async () => {
    await api(`scans/${id}`, "DELETE");
    location.hash = frame.back;
  }), "link.grave");
  if (scan.stage === "failed") return {...frame, content: [card("This upload has no result", h("p", scan.error)), erase]};
  if (!result) {
    const content = [card("Processing", h("progress"), h("p.soft", "A scan takes about a minute. You can leave this page.")), erase];
    return {...frame, content, shown: async (current) => await finished(id, current) && current() && refresh()};
  }
  const {groups, drivers, z_scores: scores} = result, [first, last] = [groups[0], groups.at(-1)];
  const colour = tone(groups.findIndex(({name}) => name === scan.verdict), groups.length);
  const chances = groups.map((group, n) => h(".chance", h(".between", h("span", `Like ${group.words}`), h("b", percent(group.probability))),
    h(".track", h(`i.${tone(n, groups.length)}`, {style: `width: ${100 * group.probability}%`}))));
  const [brain, shown] = viewer(scan);
  const content = [
    h(`section.card.verdict.${colour}`, h("h2", result.headline), h("p", result.explanation), chances,
      h("p.soft", "These chances assume that the groups are equally common.",
        result.calibration_predates_updates && " They were calibrated before the model learned from this clinic.")),
    result.warnings.map((text) => h("p.notice", text)),
    scan.severity !== null && card("Among the groups", amongGroups(groups, scan.severity)),
    brain,
    drivers.length > 0 && card("What drove the score", ranks(drivers, Math.abs(drivers[0].value), 2),
      h("p.soft", `Orange is towards ${last.name}, and blue towards ${first.name}, in log odds.`)),
    scores.length > 0 && card(`Against ${first.words}`, ranks(scores, 4, 1), h("p.soft", "The regions that differ most, in standard deviations.")),
    isClinician && decision(scan),
    h("p.soft.centred", `Model version ${scan.version}`, result.age !== null && ` · age ${result.age} at this visit`),
    erase,
  ];
  return {...frame, content, shown};
}
