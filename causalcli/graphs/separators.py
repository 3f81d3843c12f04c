"""Sets that d-separate two groups of nodes: van der Zander, Liśkiewicz and Textor (2019)."""

from collections import deque
from collections.abc import Iterable, Iterator

from causalcli.graphs.network import NONE, Network, Nodes, reached


class Separators:
    """The subsets of `allowed` that separate `left` from `right` once added to `given` and the selection."""

    def __init__(
        self, network: Network, left: Iterable[int], right: Iterable[int], allowed: Nodes, given: Nodes = NONE
    ) -> None:
        self.network, self.left, self.right = network, frozenset(left), frozenset(right)
        self.given = given | network.selected
        # If any set separates them, one among these ancestors does.
        self.within = network.ancestors(self.left | self.right | self.given)
        self.allowed = (self.within & allowed) - self.left - self.right - self.given

    def side(self, start: Nodes, walls: Nodes) -> Nodes:
        """What `start` touches in the moral graph of the ancestors, without passing `walls`."""
        return reached(self.network.walk(start, blocks=walls | self.given, opens=self.within, within=self.within))

    def nearest_right(self, among: Nodes | None = None) -> Nodes | None:
        """The separator that hems `right` in most closely, or None if there is no separator."""
        return self._nearest(self.right, self.left, self.allowed if among is None else among)

    def nearest_left(self, among: Nodes | None = None) -> Nodes | None:
        return self._nearest(self.left, self.right, self.allowed if among is None else among)

    def minimal_near_right(self) -> Nodes | None:
        """A separator with nothing to spare."""
        walls = self.nearest_right()
        return walls and self.nearest_left(walls)

    def minimal_near_left(self, among: Nodes | None = None) -> Nodes | None:
        walls = self.nearest_left(among)
        return walls and self.nearest_right(walls)

    def all_minimal(self) -> Iterator[Nodes | None]:
        """Each minimal separator once, and None for each step that found nothing new.

        Kloks and Kratsch (1998): every one is reached by moving one node of another over to the left side.
        """
        first = self.minimal_near_left()
        if first is None:
            return
        yield first
        immovable = self.nearest_right() or NONE
        seen, queue = {first}, deque([first])
        while queue:
            separator = queue.popleft()
            beyond = (self.allowed - self.side(self.left, separator)) | separator
            for node in sorted(separator - immovable):
                found = self.minimal_near_left(beyond - {node})
                if found is None or found in seen:
                    yield None
                else:
                    seen.add(found)
                    queue.append(found)
                    yield found

    def _nearest(self, start: Nodes, end: Nodes, walls: Nodes) -> Nodes | None:
        touched = self.side(start, walls)
        return touched & walls if touched.isdisjoint(end) else None
