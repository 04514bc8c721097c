// Joins the explorer's parts. A move is answered at once with the prediction and the curves' means. The
// map and the curves' bands follow in short slices of work, which the next move interrupts.

import { utilityAxis } from "./axes.js";
import { Copier } from "./copy.js";
import { element, fillMenu, partsOf } from "./elements.js";
import { PairMap } from "./map.js";
import { Model } from "./model.js";
import { Panel } from "./panel.js";
import { Readout } from "./readout.js";
import { Space } from "./space.js";
import { Tested } from "./tested.js";

const SLICE = 4; // milliseconds

/** The inverse of explorer/model.py's `packed`. */
function unpacked(_, value) {
  if (value?.float64 === undefined) return value;
  const text = atob(value.float64);
  const numbers = new Float64Array(new Uint8Array(text.length).map((_, at) => text.charCodeAt(at)).buffer);
  return value.scalar ? numbers[0] : numbers;
}

class Explorer {
  constructor(root, data) {
    Object.assign(this, { root, data, parts: partsOf(root), space: new Space(data.space) });
    const { space, parts } = this;
    const tested = new Tested(space, data.vectors);
    const ranking = data.ranking.map((index) => space.parameters[index]);
    const move = (changes) => this.show(space.moved(this.view.point, changes));
    const visit = (vector) => this.show(space.pointOf(vector));

    this.models = data.metrics.map(({ model }) => new Model(space, model, (row) => tested.coordinates(row)));
    this.presets = data.presets.map(({ label, vector, reference }) => {
      const button = element("button", { type: "button", onclick: () => visit(vector) }, label);
      return { reference, button, point: space.pointOf(vector) };
    });
    parts.presets.append(...this.presets.map(({ button }) => button));
    this.panels = ranking.map((parameter) => new Panel(parts.panel, space, parameter, move));
    parts.panels.append(...this.panels.map((panel) => panel.root));
    const { pair, colours } = data;
    this.map = pair && new PairMap(parts.map, { space, tested, ranking, pair, colours, move, visit });
    this.readout = new Readout(parts, data.metrics, this.models, this.presets);
    this.copier = new Copier(parts.copy, space, data.command);

    fillMenu(
      parts.metric,
      data.metrics.map(({ name }) => name),
    );
    for (const menu of [parts.metric, parts.instance]) {
      menu.addEventListener("change", () => {
        this.choose();
        move({});
      });
    }
    this.channel = new MessageChannel(); // unlike a timer, it adds no delay between slices
    this.channel.port1.onmessage = () => {
      this.isScheduled = false;
      this.work();
    };
    this.watchPanels();
    this.choose();
    this.show(this.presets[0].point);
  }

  /** Curves are worked out only for the panels in sight. */
  watchPanels() {
    this.visible = new Set();
    const onChange = (entries) => {
      for (const { target, isIntersecting } of entries)
        this.visible[isIntersecting ? "add" : "delete"](target);
      this.refresh();
    };
    const observer = new IntersectionObserver(onChange, { rootMargin: "400px" });
    for (const { root } of this.panels) observer.observe(root);
  }

  /** Read the menus. A metric may lack some instances, so theirs is filled anew. */
  choose() {
    const { metric: metricMenu, instance: instanceMenu } = this.parts;
    const [metric, model] = [this.data.metrics[metricMenu.value], this.models[metricMenu.value]];
    const table =
      model.tables.find(({ instance }) => String(instance) === instanceMenu.value) ?? model.tables[0];
    const instances = model.tables.map(({ instance }) => instance);
    const labels = instances.map((instance) => this.data.instances[instance] ?? "All instances");
    fillMenu(instanceMenu, labels, instances.map(String));
    instanceMenu.value = String(table.instance);
    const axis = utilityAxis(
      model.levels.map((estimate) => model.utility(table, estimate)),
      model.isPositive,
    );
    this.chosen = { metric, model, table, axis, winner: this.presets[0].point };
  }

  show(point) {
    const { model, table } = this.chosen;
    const origin = model.origin(point);
    this.view = { ...this.chosen, point, origin, estimate: model.estimate(origin, point, table) };
    for (const preset of this.presets) {
      preset.button.ariaPressed = preset.point.every(({ value }, at) => value === point[at].value);
    }
    for (const panel of this.panels) panel.showSetting(point[panel.parameter.index]);
    this.map?.show(this.view);
    this.copier.show(this.view);
    this.refresh();
  }

  refresh() {
    this.root.ariaBusy = true;
    this.job = this.refine(this.view);
    this.work();
  }

  *refine(view) {
    const panels = this.panels.filter(({ root }) => this.visible.has(root));
    // The first interval must wait for the model's Cholesky factor. Later ones are ready in one step.
    const deviations = view.model.deviations(view.origin, [view.point], view.table);
    const first = deviations.next();
    view.deviation = first.value?.[0];
    this.readout.show(view);
    for (const panel of panels) if (panel.view !== view) panel.showCurve(view);
    yield;

    if (this.map) yield* this.map.colour();
    if (!first.done) [view.deviation] = yield* deviations;
    yield* this.readout.judgeRequirements(view);
    this.readout.show(view);
    for (const panel of panels) yield* panel.refine();
    if (this.map) yield* this.map.fade();
    this.root.ariaBusy = false;
  }

  work() {
    const end = performance.now() + SLICE;
    while (!this.job.next().done) {
      if (performance.now() < end) continue;
      if (!this.isScheduled) this.channel.port2.postMessage(null);
      this.isScheduled = true;
      return;
    }
  }
}

const section = document.getElementById("explorer");
new Explorer(section, JSON.parse(document.getElementById("explorer-data").textContent, unpacked));
section.classList.add("ready");
