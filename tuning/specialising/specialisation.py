"""The outcome of `specialise`."""

from dataclasses import dataclass
from typing import Any

from tuning._base.display import Block, Displayed, File
from tuning._base.records import Params, Test
from tuning._base.text import interval
from tuning.api.lookup import Lookup
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate
from tuning.results import summary
from tuning.specialising.rule import SelectionRule, Split


@dataclass(frozen=True, repr=False, eq=False)
class Specialisation(Displayed):
    """What `specialise` gives. It prints as its verdict and its rule.

    `pays` says whether several vectors beat one, and is None if that is not sure. `gain` is the rule's over
    the study's winner. `params_for(instance)` applies the rule, and `to_json` and `to_python` export it.
    """

    pays: bool | None  # whether several vectors beat one; None if that is not sure
    gain: Estimate | None  # of `rule` over the study's winner, on validation tests; positive is better
    rule: SelectionRule  # with one vector, if `pays` is False
    vectors: list[Params]  # all that were tried, the study's winner first
    tests: list[Test]
    settings: Settings
    lookup: Lookup  # of the instances' groups or features
    validation: list[Test]  # the winner's tests behind `gain`; empty if there was nothing to validate
    tried_gain: Estimate | None  # of the rule that was learnt over the best single vector, if it had a split
    target_check: str = ""  # how the call that resumed it found the target unchanged

    def params_for(self, instance: Any) -> Params:
        """The vector to use on an instance."""
        if not isinstance(self.rule.tree, Split):
            return dict(self.rule.vectors[0])
        return self.rule.params_for(self.lookup([instance])[0])

    def to_json(self, path: File = None) -> str:
        return self.rule.to_json(path)

    def to_python(self, path: File = None) -> str:
        return self.rule.to_python(path)

    def blocks(self) -> list[Block]:
        count = len(self.rule.vectors)
        verdict = {
            True: f"Specialising pays: use the {count} vectors below.",
            None: f"Specialising may pay: the {count} vectors below did better than one, but that may be "
            "chance. A larger budget would tell.",
            False: "One vector is enough.",
        }[self.pays]
        sentences = [verdict]
        if self.pays is False and self.tried_gain is None:
            what = "groups" if self.rule.by_group else "features"
            sentences.append(f"No rule on these {what} did better in cross-validation.")
        elif self.pays is False:
            sentences.append(f"The best rule's gain over it was {summary.gain_of(self.tried_gain)}.")
        if self.gain is not None and self.gain.with_interval != (0, 0, 0):
            subject = "The rule's" if count > 1 else "It is not the study's winner: its"
            share = "" if self.gain.relative is None else f", which is {self.gain.relative}"
            figure = interval(*self.gain.with_interval)
            sentences.append(
                f"{subject} {summary.gain_name(self.settings)} over the winner is {figure}{share}."
            )
        elif count == 1:
            sentences.append("Keep the study's winner.")
        method = (
            f"{len(self.vectors)} vectors were tried, in {len(self.tests)} tests (seed {self.settings.seed})."
        )
        if self.validation:
            where = "unseen instances" if self.settings.test_instances else "the training instances"
            scope = summary.scope(self.settings, self.tried_gain or self.gain, self.validation)
            method += f" Validation ran on {where}. {scope}"
        return [" ".join(sentences), *self.rule.blocks(), method, self.target_check]
