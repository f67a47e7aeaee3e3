"""Branches, loops and calls."""

import numpy as np
import tflite_operator_cases as cases
from commands import BAD_INPUT, UNSUPPORTED
from graph import build
from operators import folder
from suite import REFERENCE
from tflite_operator_cases import counted_loop, numbers, truth
from tflite_writer import Tflite


def unary(g, x, name):
    return g.subgraph([x], lambda s, x: [s.op(name, [x])])


def test_a_known_condition_needs_only_its_own_branch():
    g = Tflite()
    x = g.input([3])
    g.output(
        g.op("IF", [truth(g, "LESS", 0, 1), x], g.like(x), yes=unary(g, x, "NEG"), no=unary(g, x, "SVDF"))
    )
    assert np.array_equal(folder.run(g, *REFERENCE)[0], -g.feeds[0])


def test_a_refusal_lists_operators_inside_subgraphs():
    g = Tflite()
    x = g.input([3])
    outer = g.subgraph([x], lambda s, x: [s.op("CALL", [x], body=unary(s, x, "SKIP_GRAM"))])
    y = g.op("IF", [g.input([], "bool"), x], g.like(x), yes=unary(g, x, "SVDF"), no=outer)
    g.output(y)
    folder.refuses(g, UNSUPPORTED, ["SVDF (node", "SKIP_GRAM (node"])
    g.output(g.op("HASHTABLE", [y]))
    folder.refuses(g, UNSUPPORTED, ["HASHTABLE (node", "SVDF (node", "SKIP_GRAM (node"])


def test_only_branches_of_two_shapes_fix_their_condition():
    for name, is_const in ("NEG", False), ("SQUEEZE", True):
        g = Tflite()
        condition, x = numbers(g, False, "bool"), g.input([1, 3])
        g.output(g.op("IF", [condition, x], g.like(x), yes=unary(g, x, "ABS"), no=unary(g, x, name)))
        assert ("const t0: bool" in folder.ir(g)) == is_const
    assert np.array_equal(folder.run(g, *REFERENCE)[0], g.feeds[1][0])
    folder.refuses(g, BAD_INPUT, ["IF node", "'t0'", "compile time"], feeds=[])


def test_the_rounds_of_a_loop_share_their_weights():
    text = folder.ir(build(Tflite(), [case for case in cases.CASES if "recurrence" in case.__name__]))
    assert text.count("f32[4, 4]") == 1 and text.count("tanh(") == 5 and "i32[" not in text, text


def test_an_endless_loop():
    g = Tflite()
    g.output(counted_loop(g, 2**31 - 1, lambda s, i: [])[0])
    folder.refuses(g, UNSUPPORTED, ["WHILE node", "over the limit of 50000 nodes"])
    g = Tflite()
    forever = g.const(np.array(True))
    idle = g.subgraph([forever], lambda s, x: [x])
    g.output(g.op("WHILE", [forever], condition=idle, body=idle))
    folder.refuses(g, UNSUPPORTED, ["WHILE node", "over the limit of 50000 nodes"])


def test_calls_that_cannot_be_made():
    def calling(make_body, *extra):
        g = Tflite()
        x = g.input([3])
        g.output(g.op("CALL", [x, *extra], body=make_body(g, x)))
        return g

    def relay(g, x, body):
        return g.subgraph([x], lambda s, x: [s.op("CALL", [x], body=body)])

    def chain(g, x):
        body = unary(g, x, "NEG")
        for _ in range(64):
            body = relay(g, x, body)
        return body

    for status, part, graph in [
        (BAD_INPUT, "no subgraph 7", calling(lambda g, x: 7)),
        (UNSUPPORTED, "calls itself", calling(lambda g, x: 0)),
        (UNSUPPORTED, "calls itself", calling(lambda g, x: relay(g, x, 1))),
        (UNSUPPORTED, "64 levels", calling(chain)),
        (BAD_INPUT, "passes 2 values", calling(lambda g, x: unary(g, x, "NEG"), 5)),
        (BAD_INPUT, "which is i32", calling(lambda g, x: unary(g, g.tensor("int32"), "NEG"))),
        (BAD_INPUT, "has 2 outputs", calling(lambda g, x: g.subgraph([x], lambda s, x: [x, x]))),
    ]:
        folder.refuses(graph, status, ["CALL node", part])
