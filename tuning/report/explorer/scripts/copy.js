// The current point as a Python dict and as a command line. explorer/command.py describes the command.

import { partsOf } from "./elements.js";
import { formatted } from "./numerals.js";
import { QUOTING } from "./quoting.js";

function dictText(space, point) {
  const active = space.parameters.filter(({ index }) => point[index].bounds);
  return `{${active.map((one) => `${one.key}: ${one.code(point[one.index].value)}`).join(", ")}}`;
}

function commandText({ prefix, groups, slots, shell }, space, point, instance) {
  const filled = (_, number) => {
    const { parameter, texts, format } = slots[number];
    const { value } = point[parameter];
    return texts ? texts[value] : formatted(value, space.parameters[parameter].isWhole, format);
  };
  const words = groups
    .filter(({ needs }) => needs.every((index) => point[index].bounds))
    .flatMap(({ options, by }) => {
      if (by === "instance") return options[instance === null ? 0 : instance + 1];
      return options[by === null ? 0 : point[by].value];
    });
  return prefix + words.map((word) => QUOTING[shell](word.replace(/\0(\d+)\0/g, filled))).join(" ");
}

export class Copier {
  constructor(root, space, command) {
    Object.assign(this, { space, command, parts: partsOf(root) });
    const { dict, copyDict, line, copyLine, outcome } = this.parts;
    for (const [button, code] of [
      [copyDict, dict],
      [copyLine, line],
    ]) {
      button?.addEventListener("click", async () => {
        try {
          await navigator.clipboard.writeText(code.textContent);
          outcome.textContent = "Copied.";
        } catch {
          getSelection().selectAllChildren(code);
          outcome.textContent =
            "This browser does not let the page copy. The text is selected: copy it by hand.";
        }
      });
    }
  }

  show({ point, table }) {
    const { dict, copyDict, line, copyLine, outcome } = this.parts;
    outcome.textContent = "";
    dict.textContent = dictText(this.space, point);
    copyDict.disabled = Boolean(point.fault);
    if (!this.command) return;
    line.textContent = commandText(this.command, this.space, point, table.instance);
    copyLine.disabled = Boolean(point.fault);
  }
}
