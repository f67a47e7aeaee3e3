"""A model's local functions."""

import numpy as np
from commands import BAD_INPUT, UNSUPPORTED
from nested import FLOAT, GRAPH, Model, Reference, check, refused


def function_of(kind, opset=23, **attributes):
    body = Model(opset)
    return body.giving(body.op(kind, body.argument(), **attributes))


def leaky(value, slope):
    return np.where(value < 0, slope * value, value)


def test_attributes_pass_through_calls_with_their_defaults():
    g = Model()
    x, value = g.drawn(8)
    g.define("Plain", function_of("LeakyRelu", alpha=Reference("slope", FLOAT)))
    g.define("Inner", function_of("LeakyRelu", alpha=Reference("slope", FLOAT)), slope=0.5)
    g.define("Outer", function_of("local.Inner", slope=Reference("steepness", FLOAT)))
    g.expect(g.op("local.Plain", x), leaky(value, 0.01))
    g.expect(g.op("local.Inner", x), leaky(value, 0.5))
    g.expect(g.op("local.Outer", x, steepness=3.0), leaky(value, 3))
    g.expect(g.op("local.Outer", x), leaky(value, 0.5))
    check(g)


def test_overloads():
    g = Model()
    x, value = g.drawn(4)
    for overload, kind, wanted in ("", "Neg", -value), ("size", "Abs", abs(value)):
        g.define("F", function_of(kind), overload)
        g.expect(g.op("local.F", x, overload=overload), wanted)
    check(g)


def test_inputs_and_outputs_may_be_left_out():
    g, body = Model(), Model()
    x, value = g.drawn(6)
    first, least, most = body.argument(), body.argument(), body.argument()
    g.define("Bound", body.giving(body.op("Clip", first, least, most), body.op("Neg", first)))
    g.expect(g.op("local.Bound", x, 0.0), value.clip(0, None))
    bounded, negated = g.op("local.Bound", x, "", 0.0, results=2)
    g.expect(bounded, value.clip(None, 0))
    g.expect(negated, -value)
    check(g)


def test_a_function_has_its_own_opset():
    g = Model()
    x, value = g.drawn(2, 2, 2)
    g.define("Old", function_of("Softmax", 11))
    powers = np.exp(value)
    g.expect(g.op("local.Old", x), powers / powers.sum((1, 2), keepdims=True))
    g.expect(g.op("Softmax", x), powers / powers.sum(2, keepdims=True))
    check(g)


def test_references_reach_subgraphs_and_a_passed_graph_sees_the_caller():
    g, body, own, passed = Model(), Model(), Model(), Model()
    x, value = g.drawn(8)
    condition, argument = body.argument(), body.argument()
    own.output(own.op("LeakyRelu", argument, alpha=Reference("slope", FLOAT)))
    g.define(
        "F", body.giving(body.op("If", condition, then_branch=own, else_branch=Reference("other", GRAPH)))
    )
    passed.output(passed.op("Neg", g.op("Abs", x)))
    g.expect(g.op("local.F", True, x, slope=2.0, other=passed), leaky(value, 2))
    g.expect(g.op("local.F", False, x, other=passed), -abs(value))
    check(g)


def calling(*bodies):
    g = Model()
    for index, body in enumerate(bodies):
        g.define(f"F{index}", body)
    return g.giving(g.op("local.F0", g.input([2])))


def twice(name):
    body = Model()
    return body.giving(body.op(name, body.op(name, body.argument())))


def test_refusals():
    refused(BAD_INPUT, "'local.F0' calls itself", calling(function_of("local.F1"), function_of("local.F0")))
    g = calling(function_of("a.Inside"))
    g.output(g.op("a.Outside", g.outputs[0]))
    refused(UNSUPPORTED, "'), a.Outside (node", g)
    refused(UNSUPPORTED, "supported: a.Inside (node", g)
    chain = [function_of(f"local.F{index + 1}") for index in range(100)]
    refused(UNSUPPORTED, "limit of 64 levels", calling(*chain, function_of("Neg")))
    tree = [twice(f"local.F{index + 1}") for index in range(40)]
    refused(UNSUPPORTED, "limit of 50000 nodes", calling(*tree, function_of("Neg")))


def test_a_function_does_not_see_its_callers_names():
    g, body = Model(), Model()
    x = g.input([2])
    g.define("F", body.giving(body.op("Add", body.argument(), x)))
    refused(BAD_INPUT, f"nothing before it makes its input '{x}'", g.giving(g.op("local.F", x)))
