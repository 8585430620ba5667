"""From a seed to a valid model, with inputs to run it on."""

import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from symshape.frontends.onnx.tensors import nested_graphs

from .executor import MAX_ELEMENTS, Executor, small_tensors
from .grower import MAX_NODES, Grower, is_tensor
from .inputs import edge_sizes, witness_sizes
from .recipes import COMMON, FAMILIES


@dataclass
class Sample:
    """`input_sets[0]` runs, unless a random operator decides. The others reach sizes 0 and 1, and may fail."""

    model: onnx.ModelProto
    input_sets: list[dict[str, np.ndarray]]


def generate(seed, families=None):
    """A model of 3 to 30 nodes, not counting bodies. `families` names the kinds of recipe to draw from."""
    rng = random.Random(seed)
    # A few families at a time meet each other far more often than all of them would.
    families = families or rng.sample(COMMON, rng.choice((1, 2, 2, 3, 4, len(COMMON))))
    recipes = [recipe for family in families for recipe in FAMILIES[family]]
    opset = rng.choice((12, 18, 21, 23, 23, 23, 24) if "layers" in families else (12, 13, 17, 18, 18, 21, 21))
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("symshape", 1), helper.make_opsetid("local", 1)]
    executor = Executor(opsets, has_referee=not set(families) <= set(COMMON))
    grower = Grower(rng, opset, recipes, witness_sizes(rng), executor)
    with small_tensors():
        grower.grow(rng.randint(3, MAX_NODES - 8))

    inputs = [spec.declare() for spec in grower.inputs]
    graph = grower.graph(inputs, [grower.declare(name) for name in choose_outputs(grower)])
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=grower.executor.functions.values())
    drop_unused_functions(model)

    input_sets = [{spec.name: scope[spec.name] for spec in grower.inputs} for _, scope in grower.witnesses]
    for sizes in edge_sizes(rng, grower.witnesses[0][0]):
        if all(math.prod(spec.shape(sizes)) <= MAX_ELEMENTS for spec in grower.inputs):
            input_sets.append({spec.name: spec.make(rng, sizes) for spec in grower.inputs})
    return Sample(model, input_sets)


def operators_in(*graphs):
    return {node.op_type for outer in graphs for graph in nested_graphs(outer) for node in graph.node}


def drop_unused_functions(model):
    """A function calls only earlier ones."""
    called = operators_in(model.graph)
    for index, function in reversed(list(enumerate(model.functions))):
        if function.name in called:
            called |= operators_in(function)
        else:
            del model.functions[index]


def choose_outputs(grower):
    """Every tensor that nothing reads, or in some graphs only a few, which leaves nodes that feed no output."""
    read = {name for node in grower.nodes for name in node.input}
    made = [name for node in grower.nodes for name in node.output if name not in grower.optionals]
    tensors = [name for name in made if is_tensor(grower[name])]
    leaves = [name for name in tensors if name not in read] or tensors[-1:]
    return leaves if grower.chance(0.65) else grower.rng.sample(leaves, (len(leaves) + 1) // 2)
