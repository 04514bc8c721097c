// The prediction at the current point, in words and figures, with others to compare.

import { element } from "./elements.js";
import { figure } from "./numerals.js";

/** A rounded figure, which keeps its exact value. */
const datum = (number, spread) => element("data", { value: number }, figure(number, spread));

function entry(label, content, className = "") {
  return element("div", { className }, element("dt", { title: label }, label), element("dd", {}, content));
}

function verdict({ point, model }, { low, known }) {
  if (point.fault) return ["forbidden", `Because ${point.fault}.`];
  if (!model.found) return ["guess", "The tests show no effect of any parameter."];
  if (low === undefined) return ["", ""];
  if (known) return ["known", "The model is fairly sure here."];
  return ["guess", "A guess: the truth may lie outside."];
}

/** The utility alone, which needs no Cholesky factor; undefined if the model has none to give. */
function utilityAt(model, instance, point) {
  const table = model.tables.find((one) => one.instance === instance);
  if (!table || point.fault) return undefined;
  const [best, typical] = model.levels.map((estimate) => model.utility(table, estimate));
  const utility = model.utility(table, model.estimate(model.origin(point), point, table));
  return { utility, spread: Math.abs(typical - best) / 10 };
}

const OUTCOMES = { met: "looks met", missed: "looks missed", unsure: "unsure" };

/** As in validation, the whole interval must lie on one side of a bound. */
function* judged({ bounds: [lowest, highest] }, model, point) {
  const [origin, [table]] = [model.origin(point), model.tables];
  const [deviation] = yield* model.deviations(origin, [point], table);
  const { low, high, known } = model.prediction(table, model.estimate(origin, point, table), deviation);
  if (high < lowest || low > highest) return "missed";
  return known && lowest <= low && high <= highest ? "met" : "unsure";
}

export class Readout {
  constructor(parts, metrics, models, presets) {
    Object.assign(this, { parts, metrics, models, references: presets.filter(({ reference }) => reference) });
  }

  show(view) {
    const { parts } = this;
    const { metric, model, table, point } = view;
    const prediction = model.prediction(table, view.estimate, view.deviation);
    const { mean, low, high, known } = prediction;
    const shown = (number) => datum(number, high - low);
    const label = known ? "95% interval: " : "Rough range: ";
    parts.aim.textContent = metric.title;
    parts.mean.replaceChildren(point.fault ? "Forbidden" : shown(mean));
    if (point.fault) parts.interval.replaceChildren();
    else if (low === undefined) parts.interval.replaceChildren("Working out the interval…");
    else parts.interval.replaceChildren(label, shown(low), " to ", shown(high));

    const [kind, text] = verdict(view, prediction);
    parts.verdict.textContent = parts.verdict.title = text;
    parts.verdict.dataset.kind = kind;
    parts.others.replaceChildren(...this.comparisons(view), ...this.requirements(view));
  }

  /** This metric at the winner and the defaults, and the other metrics at this point. */
  comparisons({ model, table, point }) {
    const content = (found) => (found ? datum(found.utility, found.spread) : "-");
    const others = this.metrics.filter((_, at) => this.models[at] !== model);
    const models = this.models.filter((other) => other !== model);
    return [
      ...this.references.map((one) =>
        entry(one.reference, content(utilityAt(model, table.instance, one.point))),
      ),
      ...others.map(({ name }, at) =>
        entry(`Predicted ${name}`, content(utilityAt(models[at], table.instance, point))),
      ),
    ];
  }

  /** A requirement holds for the mean over all instances, whichever one is chosen. */
  *judgeRequirements(view) {
    const [{ point, winner }, outcomes] = [view, []];
    const isWinner = winner.every(({ value }, at) => value === point[at].value);
    for (const [at, { requirement }] of this.metrics.entries()) {
      if (!requirement || point.fault) continue;
      outcomes[at] =
        (isWinner && requirement.atWinner) || (yield* judged(requirement, this.models[at], point));
    }
    view.outcomes = outcomes;
  }

  requirements({ outcomes = [] }) {
    return this.metrics.flatMap(({ requirement }, at) => {
      if (!requirement) return [];
      const words = OUTCOMES[outcomes[at]] ?? "-";
      return [entry(`Required: ${requirement.text}`, words, `requirement ${outcomes[at] ?? ""}`)];
    });
  }
}
