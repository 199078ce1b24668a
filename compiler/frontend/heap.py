"""Which objects live on the heap, and how their records are laid out. Both only grow, until analysis is stable."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from msc.compiler.frontend import classes, kinds
from msc.compiler.frontend.kinds import BOTTOM, Kind
from msc.compiler.frontend.packing import leaf_types
from msc.compiler.frontend.signals import Restart
from msc.compiler.frontend.values import Abstract, Heap, Known, Site
from msc.compiler.ir.types import RECORD, Declared, Ref, Tensor, is_counted, plain
from msc.compiler.primitives import memory

if TYPE_CHECKING:
    from msc.compiler.frontend.interpreter import Interpreter

_Item = TypeVar("_Item")
COLUMN = "#"
"""Starts the name of a field that holds one value for each row of a container, as a buffer for each operand."""


@dataclass
class Layout:
    kinds: dict[str, Kind] = field(default_factory=dict)
    arguments: set[tuple[str, int]] = field(default_factory=set)
    """The parameters, as an entry's name and a position, whose objects have this layout."""
    _slots: dict[str, list[tuple[int, Declared]]] | None = None

    def slots(self) -> dict[str, list[tuple[int, Declared]]]:
        """The number and type of each field's slots."""
        if self._slots is None:
            leaves = [(name, leaf) for name, kind in self.kinds.items() for leaf in _slot_types(name, kind)]
            order = sorted(range(len(leaves)), key=lambda at: not is_counted(leaves[at][1]))
            self._slots = {name: [] for name in self.kinds}
            for at, (name, leaf) in enumerate(leaves):
                self._slots[name].append((order.index(at), leaf))
        return self._slots

    def set(self, name: str, kind: Kind) -> None:
        self.kinds[name], self._slots = kind, None


def _slot_types(name: str, kind: Kind) -> Iterator[Declared]:
    for leaf in leaf_types(kind):
        element = plain(leaf)
        assert not isinstance(element, Tensor)
        yield Ref(element) if name.startswith(COLUMN) else leaf


@dataclass(frozen=True)
class Home:
    """Where a build-time object that compiled code changes is kept between calls."""

    item: Any
    slot: int
    site: Site


class HeapPlan:
    """Code emitted before a layout last changed is wrong, so analysis repeats until `changes` stands still."""

    def __init__(self) -> None:
        self.sites: set[Site] = set()
        self.persistent: dict[int, Home] = {}
        self.boxed: set[type] = set()
        """Frozen dataclasses that contain themselves, and so can't be plain values."""
        self.inspected: set[type] = set()
        """The exceptions whose objects travel with them, because a handler looks at more than their text."""
        self.reworded: set[type] = set()
        """The exceptions whose text may change after they are raised."""
        self.with_attributes: set[ast.AST] = set()
        """The closures and local classes that have attributes of their own, and so need a namespace at run time."""
        self._decisions = 0
        self.changes = 0
        self.initialized = 0
        """How many of the persistent objects have had their fields laid out."""
        self.consulted: set[Site] = set()
        """The sites whose layouts the function now being compiled has relied on."""
        self._parents: dict[Site, Site] = {}
        self._layouts: dict[Site, Layout] = {}

    def root(self, site: Site) -> Site:
        self.consulted.add(site)
        while site in self._parents:
            site = self._parents[site]
        return site

    def layout(self, site: Site) -> Layout:
        root = self.root(site)
        return self._layouts.get(root) or self._layouts.setdefault(root, Layout())

    def state_of(self, sites: Iterable[Site]) -> object:
        """All that code which consulted only these layouts assumes, in a form to compare."""
        layouts = [(self.root(site), self.layout(site)) for site in sites]
        return (
            len(self.persistent),
            self._decisions,
            [(at, [*own.kinds.items()], len(own.arguments)) for at, own in layouts],
        )

    def form_of(self, kind: Kind) -> tuple[Hashable, set[Site]]:
        """The kind with layouts in place of sites, and those sites. Values of equal forms can use the same code."""
        numbers: dict[Site, int] = {}
        layouts: list[Layout] = []

        def form(part: Kind) -> Hashable:
            match part:
                case kinds.HeapKind(what, site) | kinds.BoxKind(what, site):
                    if (root := self.root(site)) not in numbers:
                        numbers[root] = len(layouts)
                        layouts.append(self.layout(root))
                    return what, numbers[root]
                case kinds.Composite(_, _, items):
                    return part.shape, *map(form, items)
                case kinds.Choice(options):
                    return tuple(map(form, options))
            return part

        forms = [form(kind), len(self.persistent), self._decisions]
        for layout in layouts:
            forms += [frozenset(layout.arguments), *((name, form(own)) for name, own in layout.kinds.items())]
        return tuple(forms), set(numbers)

    def widen(self, cx: Interpreter, site: Site, name: str, kind: Kind) -> Kind:
        """Makes room for `kind` in a field, and gives the field's kind."""
        while True:
            layout = self.layout(site)
            old = layout.kinds.get(name, BOTTOM)
            new = kinds.join(cx, old, kind)
            if new == old:
                return old
            if len(leaf_types(new)) > 256:
                cx.error(f"the type of what is stored here keeps growing: {kinds.describe(new)[:120]}")
            # Joining may have united this very layout with another.
            if self.layout(site) is layout and layout.kinds.get(name, BOTTOM) is old:
                layout.set(name, new)
                self.changes += 1

    def unite(self, cx: Interpreter, a: Site, b: Site) -> None:
        """Gives the objects of two sites one layout."""
        a, b = self.root(a), self.root(b)
        if a != b:
            absorbed = self._layouts.pop(b, Layout())
            self._parents[b] = a
            self.changes += 1
            self.layout(a).arguments |= absorbed.arguments
            for name, kind in absorbed.kinds.items():
                self.widen(cx, a, name, kind)

    def box(self, cls: type) -> None:
        if cls not in self.boxed and classes.is_model_class(cls):
            self.decide(self.boxed, cls)

    def decide(self, chosen: set[_Item], item: _Item) -> NoReturn:
        """Adds to one of this plan's sets, and analyses again."""
        assert item not in chosen
        chosen.add(item)
        self.invalidate()
        self.restart()

    def invalidate(self) -> None:
        """No code that has been emitted so far holds."""
        self._decisions += 1
        self.changes += 1

    def persist(self, item: Any, site: Site | None = None) -> None:
        """Keeps a build-time object in the state. The items of a container go too, and share a layout."""
        pending = [(item, site or ("global", len(self.persistent)), False)]
        for owner, family, deep in pending:
            if isinstance(owner, tuple) and owner is not item:
                pending += [(part, family, deep) for part in owner]
            elif (owner is item or classes.is_mutable(owner)) and id(owner) not in self.persistent:
                self.persistent[id(owner)] = Home(owner, len(self.persistent), (*family, type(owner)))
                inner = (*family[:2], len(family) == 2)
                if isinstance(owner, (*classes.CONTAINERS, tuple)):
                    pending += [(part, inner, True) for part in (owner.values() if isinstance(owner, dict) else owner)]
                if deep:
                    pending += [(part, (*inner, name), True) for name, part in classes.instance_fields(owner).items()]

    def forget(self, entry: str, is_outdated: Callable[[Kind], bool]) -> None:
        """Drops some fields from the layouts that belong to one entry function."""
        shared = {self.root(home.site) for home in self.persistent.values()}
        for site, layout in self._layouts.items():
            if site[0] == entry and site not in shared:
                kept = {name: kind for name, kind in layout.kinds.items() if not is_outdated(kind)}
                self._layouts[site] = Layout(kept, layout.arguments)

    def lasting(self, *families: str) -> dict[Site, dict[str, Kind]]:
        """The layouts that the state leads to, or a site whose name starts with one of `families`."""
        sites = [home.site for home in self.persistent.values()]
        sites += [site for site in self._layouts if site[0] in families]
        found: dict[Site, dict[str, Kind]] = {}
        for site in map(self.root, sites):
            if site not in found:
                found[site] = dict(self.layout(site).kinds)
                sites += [inner for kind in found[site].values() for inner in kinds.sites_in(kind)]
        return found

    def shared_state(self) -> object:
        """All that one entry's code assumes about objects that outlive a call, in a form to compare."""
        found = self.lasting("exception", "closure")
        return (
            len(self.persistent),
            self._decisions if self.persistent else 0,
            [list(layout.items()) for layout in found.values()],
        )

    def restart(self, since: int = 0) -> NoReturn:
        self.changes += 1
        raise Restart(since)

    def resolve(self, cx: Interpreter, value: Abstract) -> Abstract:
        """The record that stands for a persistent object; any other value as it is."""
        if not isinstance(value, Known) or (home := self.persistent.get(id(value.value))) is None:
            return value
        (state,) = cx.builder.emit(memory.STATE, [], [RECORD])
        return Heap(cx.builder.get_field(state, home.slot, RECORD), type(home.item), home.site)
