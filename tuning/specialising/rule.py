"""A small decision tree that picks a vector for an instance, as text, JSON and Python."""

import json
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tuning._base import labels
from tuning._base.display import Block, Displayed, File, Table, written
from tuning._base.errors import TuningError
from tuning._base.metrics import as_real
from tuning._base.records import Params
from tuning._base.text import listed, show, values_of

_MOST_GROUPS = 10  # named in a line of the printed rule


class Split(NamedTuple):
    feature: Any  # its name; None stands for the instance's group
    test: float | tuple[Any, ...]  # the highest number, or the values, that lead to `then`
    then: "Node"
    otherwise: "Node"

    def holds(self, features: Mapping[Any, Any]) -> bool:
        value = features.get(self.feature)
        if isinstance(self.test, tuple) and self.feature in features:
            return value in self.test
        if (number := as_real(value)) != number:
            raise TuningError(
                f"The rule needs the feature {self.feature!r}, but that is {value!r:.100} here."
            )
        return bool(number <= self.test)  # type: ignore[operator]


Node = Split | int  # a leaf is a vector's place in a list


def leaf_of(node: Node, features: Mapping[Any, Any]) -> int:
    while isinstance(node, Split):
        node = node.then if node.holds(features) else node.otherwise
    return node


def leaves(node: Node) -> list[int]:
    return leaves(node.then) + leaves(node.otherwise) if isinstance(node, Split) else [node]


def relabelled(node: Node, label: Callable[[int], int]) -> Node:
    """With other leaves, and without the splits whose sides then agree."""
    if not isinstance(node, Split):
        return label(node)
    then, otherwise = relabelled(node.then, label), relabelled(node.otherwise, label)
    return then if then == otherwise else node._replace(then=then, otherwise=otherwise)


@dataclass(frozen=True, repr=False)
class SelectionRule(Displayed):
    """It prints as its cases and their vectors. Each `to_` method also writes to `path` if given one."""

    tree: Node
    vectors: list[Params]
    by_group: bool  # whether it asks for an instance's group, and not for its features

    def params_for(self, features: Any) -> Params:
        """The vector for a dict of features or, if the rule was learnt from groups, for a group."""
        named = {None: features} if self.by_group else features
        named = named if hasattr(named, "get") else dict(enumerate(named))
        return dict(self.vectors[leaf_of(self.tree, named)])

    def to_json(self, path: File = None) -> str:
        """`vectors`, and a `rule` of nested tests whose leaves are places in that list."""

        def dump(node: Node) -> dict[str, Any]:
            if not isinstance(node, Split):
                return {"vector": node}
            test = {"in" if isinstance(node.test, tuple) else "at_most": _plain(node.test)}
            feature = "group" if node.feature is None else _plain(node.feature)
            return {"feature": feature, **test, "then": dump(node.then), "else": dump(node.otherwise)}

        data = {"vectors": _plain(self.vectors), "rule": dump(self.tree)}
        return written(json.dumps(data, indent=2) + "\n", path)

    def to_python(self, path: File = None) -> str:
        """A module with the function `params_for`, which needs no package."""
        vectors = "".join(f"    {_plain(vector)!r},\n" for vector in self.vectors)
        head = "from math import inf, nan\n\n" if "inf" in vectors or "nan" in vectors else ""
        if any("'label'" in repr(labels.dump(vector)) for vector in self.vectors):
            head += "# Objects appear by their names. Put the objects themselves in their place.\n"

        def condition(split: Split) -> str:
            subject = "group" if split.feature is None else f"features[{_plain(split.feature)!r}]"
            if isinstance(split.test, tuple):
                return f"if {subject} in {_plain(list(split.test))!r}:"
            return f"if {subject} <= {split.test!r}:"

        def lines(node: Node) -> str:
            if not isinstance(node, Split):
                return f"return dict(VECTORS[{node}])\n"
            return f"{condition(node)}\n{textwrap.indent(lines(node.then), '    ')}{lines(node.otherwise)}"

        function = f"def params_for({'group' if self.by_group else 'features'}):\n"
        body = textwrap.indent(lines(self.tree), "    ")
        return written(f"{head}VECTORS = [\n{vectors}]\n\n\n{function}{body}", path)

    def blocks(self) -> list[Block]:
        names = list(dict.fromkeys(name for vector in self.vectors for name in vector))
        rows = [[show(name), *values_of(name, self.vectors)] for name in names]
        vectors = Table.of(["Parameter", *(f"Vector {place}" for place in range(len(self.vectors)))], *rows)
        if not isinstance(self.tree, Split):
            return [Table.of(["Parameter", "For all instances"], *rows)]
        cases = [[f"Vector {leaf}", where] for where, leaf in _cases(self.tree, {})]
        return [Table("The first line that holds decides.", ["Use", "Where"], cases), vectors]


def _cases(node: Node, conditions: dict[Any, str]) -> Iterator[tuple[str, int]]:
    """The tree as a decision list: each line is reached only if none above it holds."""
    if not isinstance(node, Split):
        yield " and ".join(conditions.values()) or "otherwise", node
        return
    name = "the group" if node.feature is None else show(node.feature)
    name = f"feature {name}" if isinstance(node.feature, int) else name
    if isinstance(node.test, tuple):
        values = listed(list(map(show, node.test)), _MOST_GROUPS)
        condition = f"{name} is {'one of ' if len(node.test) > 1 else ''}{values}"
    else:
        condition = f"{name} <= {node.test:.15g}"
    yield from _cases(node.then, conditions | {node.feature: condition})  # It implies any earlier one.
    yield from _cases(node.otherwise, conditions)


def _plain(value: Any) -> Any:
    """With each object's name in its place."""
    return labels.restore(labels.dump(value))
