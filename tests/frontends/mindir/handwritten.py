"""MindIR files written by hand, for what the exporter cannot be made to write."""

import ast
import re

from symshape.frontends.mindir.schema import Model


def written(text, **fields):
    """Each graph is `name(parameters): a = Op(b, 1); ...; result`, on one line. The first is the main graph.

    Its inputs are float32 matrices of dynamic dims. An operator with a capital is a primitive, and any other a call.
    """
    model = Model(ir_version=b"1.1", producer_name=b"MindSpore", model_version=b"2.10.0", little_endian=True)
    model.mind_ir_version = 3
    lines = [re.fullmatch(r"(\w+)\((.*?)\): (.*)", line.strip()).groups() for line in text.strip().splitlines()]
    names, primitives, constants = {name for name, _, _ in lines}, set(), set()
    for at, (name, parameters, body) in enumerate(lines):
        graph = model.functions.add() if at else model.graph
        graph.name = name.encode()

        def spelled(word, name=name, graph=graph):
            if word[0].isalpha():
                return (word if word in names else f"{name}:{word}").encode()
            if word not in constants:
                constants.add(word)
                node = graph.node.add(output=[word.encode()], op_type=b"Constant")
                node.attribute.add(name=b"value", type=7, i=ast.literal_eval(word))
            return word.encode()

        for parameter in filter(None, parameters.split(", ")):
            graph.input.add(name=spelled(parameter)).tensor.add(dims=[-1, -1], data_type=1)
        *statements, result = body.split("; ")
        for statement in statements:
            output, operator, arguments = re.fullmatch(r"(\w+) = (\w+)\((.*)\)", statement).groups()
            inputs = [spelled(word) for word in filter(None, arguments.split(", "))]
            primitives |= {operator} if operator[0].isupper() else set()
            target = operator.encode() if operator[0].isupper() else spelled(operator)
            graph.node.add(input=inputs, output=[spelled(output)], op_type=b"REF::" + target)
        graph.output.add(name=spelled(result))
    for primitive in sorted(primitives):
        model.primitives.add(name=primitive.encode(), op_type=primitive.encode())
    for field, value in fields.items():
        setattr(model, field, value)
    return model.SerializeToString()
