// The prediction at the current point, in words and figures.

import { element } from "./elements.js";
import { figure } from "./numerals.js";

/** A rounded figure, which keeps its exact value. */
const datum = (number, spread) => element("data", { value: number }, figure(number, spread));

function verdict({ point, model }, { low, known }) {
  if (point.fault) return ["forbidden", `Because ${point.fault}.`];
  if (!model.process)
    return ["guess", "The tests show no effect of any parameter, so every point looks alike."];
  if (low === undefined) return ["", ""];
  return known
    ? ["known", "The model has data near this point."]
    : ["guess", "A guess: the model has little data here."];
}

/** `others` lists `[label, utility]` to compare with. */
export function showReadout(parts, view, others) {
  const { metric, model, table, point } = view;
  const prediction = model.prediction(table, view.latent, view.deviation);
  const { mean, low, high } = prediction;
  parts.aim.textContent = metric.title;
  parts.mean.replaceChildren(point.fault ? "Forbidden" : datum(mean, high - low));
  if (point.fault) parts.interval.replaceChildren();
  else if (low === undefined) parts.interval.replaceChildren("Working out the interval…");
  else
    parts.interval.replaceChildren("95% interval: ", datum(low, high - low), " to ", datum(high, high - low));

  const [kind, text] = verdict(view, prediction);
  if (parts.verdict.textContent !== text) parts.verdict.textContent = parts.verdict.title = text;
  parts.verdict.dataset.kind = kind;
  parts.others.replaceChildren(
    ...others.map(([label, utility]) =>
      element(
        "div",
        {},
        element("dt", {}, label),
        element("dd", {}, utility === undefined ? "-" : datum(utility)),
      ),
    ),
  );
}
