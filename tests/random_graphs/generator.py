"""From a seed to a valid model, with inputs to run it on."""

import math
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from .executor import MAX_ELEMENTS, Executor, small_tensors
from .grower import MAX_NODES, Grower, is_tensor
from .inputs import edge_sizes, witness_sizes
from .recipes import COMMON, FAMILIES


@dataclass
class Sample:
    """`input_sets[0]` is known to run. The others reach sizes 0 and 1, and may fail."""

    model: onnx.ModelProto
    input_sets: list[dict[str, np.ndarray]]


def generate(seed, families=None):
    """A model of 3 to 30 nodes, not counting bodies. `families` names the kinds of recipe to draw from."""
    rng = random.Random(seed)
    # A few families at a time meet each other far more often than all of them would.
    families = families or rng.sample(COMMON, rng.choice((1, 2, 2, 3, 4, len(COMMON))))
    recipes = [recipe for family in families for recipe in FAMILIES[family]]
    opset = rng.choice((12, 13, 17, 18, 18, 21, 21))
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("symshape", 1)]
    grower = Grower(rng, opset, recipes, witness_sizes(rng), Executor(opsets, has_referee="rarer" in families))
    with small_tensors():
        grower.grow(rng.randint(3, MAX_NODES - 8))

    inputs = [
        helper.make_tensor_value_info(spec.name, helper.np_dtype_to_tensor_dtype(spec.dtype), spec.dims)
        for spec in grower.inputs
    ]
    graph = grower.graph(inputs, [grower.declare(name) for name in choose_outputs(grower)])
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)

    input_sets = [{spec.name: scope[spec.name] for spec in grower.inputs} for _, scope in grower.witnesses]
    for sizes in edge_sizes(rng, grower.witnesses[0][0]):
        if all(math.prod(spec.shape(sizes)) <= MAX_ELEMENTS for spec in grower.inputs):
            input_sets.append({spec.name: spec.make(rng, sizes) for spec in grower.inputs})
    return Sample(model, input_sets)


def choose_outputs(grower):
    """Every tensor that nothing reads, or in some graphs only a few, which leaves nodes that feed no output."""
    read = {name for node in grower.nodes for name in node.input}
    tensors = [name for node in grower.nodes for name in node.output if is_tensor(grower[name])]
    leaves = [name for name in tensors if name not in read] or tensors[-1:]
    return leaves if grower.chance(0.65) else grower.rng.sample(leaves, (len(leaves) + 1) // 2)
