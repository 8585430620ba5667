"""Which values need room, and from which step to which."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from symshape.ir import Node, Tensor, dtypes
from symshape.memory.calls import Calls
from symshape.memory.sizes import Size, Sizer, Unsized
from symshape.memory.symbols import iteration_of
from symshape.result import Frame, Result
from symshape.solver import Scope

_NOT_INFERRED = Unsized("its bodies could not be inferred")


@dataclass(eq=False, slots=True)
class Block:
    """A stretch of the arena, in use from step `first` to step `last` inclusive."""

    name: str  # The path of the value that opens it; for a workspace, of its node's first output.
    first: int
    last: int
    size: Size | None  # None for a workspace, which is as large as the largest of its bodies needs.
    bodies: tuple[Schedule, ...] = ()
    copy_of: Block | None = None  # For the second copy of what a loop carries.


@dataclass(eq=False)
class Schedule:
    """One graph. A step is an index into `frame.graph.nodes`, and names are paths, as in the report."""

    frames: list[Frame]  # Its readings: the spec's, the runtime's, or both.
    scope: Scope  # Knows the symbols of the sizes.
    path: str = ""  # The frame's, except within a call that shares the frame of an earlier one.
    outer: Schedule | None = None
    blocks: list[Block] = field(default_factory=list)
    homes: dict[str, Block] = field(default_factory=dict)  # Each value that is written to the arena.
    views: dict[str, str] = field(default_factory=dict)
    overwrites: dict[str, str] = field(default_factory=dict)
    unsized: dict[str, Unsized] = field(default_factory=dict)
    constants: list[str] = field(default_factory=list)  # Stored, or computed from no input; without the path.
    opaque_calls: list[Node] = field(default_factory=list)  # They count as one kernel each.

    @property
    def frame(self) -> Frame:
        return self.frames[0]

    @property
    def steps(self) -> int:
        return max(len(self.frame.graph.nodes), 1)

    @property
    def bodies(self) -> list[Schedule]:
        return [body for block in self.blocks for body in block.bodies]

    @cached_property
    def size_of(self) -> Sizer:
        return Sizer(self.scope, self.frames)

    @property
    def is_complete(self) -> bool:
        """Whether every value that belongs in the arena has a formula."""
        return all(gap.lives_outside for _, gap in self.all_unsized())

    def all_sizes(self) -> list[tuple[str, Size]]:
        """Of each block but the workspaces, in this graph and those within it. Names repeat where nodes' do."""
        return [(block.name, block.size) for graph in self.family() for block in graph.blocks if block.size]

    def all_unsized(self) -> list[tuple[str, Unsized]]:
        return [each for graph in self.family() for each in graph.unsized.items()]

    def family(self) -> Iterator[Schedule]:
        yield self
        for body in self.bodies:
            yield from body.family()

    def home_of(self, name: str) -> Schedule:
        """This graph, or the one that it captures the value from."""
        return self.outer.home_of(name) if self.outer and name not in self.frame.values else self


def schedule_of(result: Result, *, in_place: bool = False) -> Schedule:
    frames = [each.root for each in (result, result.second_reading) if each is not None]
    return _Scheduler(Schedule(frames, result.root.scope), Calls(frames), in_place).build()


def node_key(node: Node) -> str:
    return next(filter(None, node.outputs), node.name)


class _Scheduler:
    def __init__(self, schedule: Schedule, calls: Calls, in_place: bool) -> None:
        self.schedule, self.calls, self.in_place = schedule, calls, in_place
        self.frame, self.graph, self.path = schedule.frame, schedule.frame.graph, schedule.path
        self.inputs = [each.name for each in self.graph.inputs if self.frame.values[each.name] is not None]
        self.varying = set(self.inputs)
        self.holder: dict[str, Block] = {}  # The block behind each value, views included.
        self.state: set[Block] = set()
        self.last_read = {name: step for step, node in enumerate(self.graph.nodes) for name in node.reads}
        self.last_read |= dict.fromkeys(self.graph.outputs, schedule.steps)

    def build(self) -> Schedule:
        schedule, last = self.schedule, self.schedule.steps - 1
        schedule.constants += self.graph.constants
        if iteration_of(self.frame):
            self._hold_state(last)
        for step, node in enumerate(self.graph.nodes):
            self._add_node(step, node)
        for block in schedule.blocks:
            block.last = min(block.last, last)  # An output outlasted the last node, so that it was not overwritten.
        return schedule

    def _hold_state(self, last: int) -> None:
        """A loop body's inputs are filled from its outputs between iterations, so the two never share room."""
        for name in self.inputs:
            if block := self._open(name, 0):
                block.last = last
                self.state.add(block)
                if name in self.graph.outputs:
                    spare = Block(f"{block.name} (next)", 0, last, block.size, copy_of=block)
                    self.schedule.blocks.append(spare)
                    self.schedule.homes[spare.name] = spare

    def _add_node(self, step: int, node: Node) -> None:
        rule = self.frame.rule(node)
        outputs = [name for name in node.outputs if name]
        if self.varying.isdisjoint(node.inputs) and not (node.operator.bodies or (rule and rule.random)):
            self.schedule.constants += outputs[1:] if rule and rule.view else outputs
            return
        self.varying.update(outputs)
        if rule and rule.calls_function:
            self._add_call(step, node)
        elif node.operator.bodies:
            self._add_workspace(step, node)
        if rule and rule.view and any(node.inputs[:1]) and node.outputs[0] and self._add_view(node):
            del outputs[0]
        elif self.in_place and self._overwrite(step, node):
            return
        for name in outputs:
            self._open(name, step)

    def _open(self, name: str, step: int) -> Block | None:
        size = self.schedule.size_of(name)
        if isinstance(size, Unsized):
            self.schedule.unsized[self.path + name] = size
            return None
        block = self.schedule.homes[self.path + name] = Block(self.path + name, step, step, size)
        self.schedule.blocks.append(block)
        self._keep_in(block, name)
        return block

    def _keep_in(self, block: Block, name: str) -> None:
        self.holder[name] = block
        block.last = max(block.last, self.last_read.get(name, 0))

    def _add_view(self, node: Node) -> bool:
        name, viewed = node.outputs[0], node.inputs[0]
        block = self.holder.get(viewed)
        if block is None:
            if isinstance(size := self.schedule.size_of(name), Unsized) and size.lives_outside:
                return False
        elif block in self.state and name in self.graph.outputs:
            return False
        else:
            self._keep_in(block, name)
        self.schedule.views[self.path + name] = self._path_of(viewed)
        return True

    def _path_of(self, name: str) -> str:
        return self.schedule.home_of(name).path + name

    def _overwrite(self, step: int, node: Node) -> bool:
        rule = self.frame.rule(node)
        if rule is None or not (rule.elementwise or rule.elementwise_in_first) or len(node.outputs) != 1:
            return False
        fitting = [x for x in node.inputs if all(_alike(frame, x, node.outputs[0]) for frame in self.schedule.frames)]
        for operand in fitting:
            block = self.holder.get(operand)
            if block is None or block in self.state or block.last != step:
                continue
            # An operand that is another view of the block would be read after it has been overwritten.
            if all(other in fitting for other in node.inputs if self.holder.get(other) is block):
                name = self.path + node.outputs[0]
                self.schedule.homes[name], self.schedule.overwrites[name] = block, self.path + operand
                self._keep_in(block, node.outputs[0])
                return True
        return False

    def _add_workspace(self, step: int, node: Node) -> None:
        roles: dict[str, list[Frame]] = {}
        for child in [child for frame in self.schedule.frames for child in frame.children_of(node)]:
            if child.graph is not self.graph:
                roles.setdefault(child.role, []).append(child)
        bodies = [self._inner(frames, f"{self.path}{node.name}/{role}/").build() for role, frames in roles.items()]
        name = self.path + node_key(node)
        self.schedule.blocks.append(Block(name, step, step, None, tuple(bodies)))
        # With a rule and no frame the body never runs; or else the rule gave up, and the outputs have no size either.
        if self.frame.rule(node) is None:
            self.schedule.unsized[name] = _NOT_INFERRED

    def _add_call(self, step: int, node: Node) -> None:
        """A function reads its operands where they lie, and its results are copied to the outputs of the call."""
        frames = [self.calls.inside(frame, node) for frame in self.schedule.frames]
        if None in frames:
            self.schedule.opaque_calls.append(node)
            return
        inner = self._inner(list(filter(None, frames)), f"{self.path}{node.name}/")
        operands = {each.name: operand for each, operand in zip(inner.graph.inputs, node.inputs) if operand}
        inner.varying = {name for name, operand in operands.items() if operand in self.varying}
        inner.schedule.views = {inner.path + name: self._path_of(operand) for name, operand in operands.items()}
        self.schedule.blocks.append(Block(self.path + node_key(node), step, step, None, (inner.build(),)))

    def _inner(self, frames: list[Frame], path: str) -> _Scheduler:
        is_spec = frames[0].scope.pool is self.schedule.scope.pool
        schedule = Schedule(frames, frames[0].scope if is_spec else self.schedule.scope, path, self.schedule)
        inner = _Scheduler(schedule, self.calls, self.in_place)
        inner.varying |= self.varying.intersection(inner.graph.captures)
        return inner


def _alike(frame: Frame, operand: str, result: str) -> bool:
    """Whether the operand is laid out as the result is. To be overwritten, it must be so in every reading."""
    x, y = frame.values[operand], frame.values[result]
    if not (isinstance(x, Tensor) and isinstance(y, Tensor)) or x.dims is None or y.dims is None:
        return False
    same_width = x.dtype in dtypes.BITS and dtypes.BITS[x.dtype] == dtypes.BITS.get(y.dtype)
    return same_width and x.rank == y.rank and all(map(frame.scope.equal, x.dims, y.dims))
