"""If, Loop, Scan, sequences and optionals."""

import numpy as np
from commands import BAD_INPUT, UNSUPPORTED
from nested import Model, check, given, ir, refused, tensor_type


def branch(kind, *inputs, **attributes):
    g = Model()
    return g.giving(g.op(kind, *inputs, **attributes))


def choose(g, condition, yes, no):
    return g.op("If", condition, then_branch=yes, else_branch=no)


def test_a_condition_on_shapes_imports_only_its_branch():
    g = Model()
    x, value = g.drawn(2, 3)
    is_wide = g.op("Equal", g.op("Gather", g.op("Shape", x), 1), 3)
    g.expect(choose(g, is_wide, branch("Transpose", x), branch("other.Unknown", x)), value.T)
    g.expect(choose(g, g.op("Not", is_wide), branch("Reshape", x, [5]), branch("Neg", x)), -value)
    check(g)
    assert "if" not in ir(g).split()


def test_branches_borrow_names_from_any_depth_in_any_order():
    g, middle = Model(), Model()
    x, value = g.drawn(4)
    doubled, weights = g.op("Add", x, x), g.const([1.0, 2.0, 3.0, 4.0])
    inner = branch("Mul", middle.op("Neg", doubled), weights)
    middle.output(choose(middle, True, inner, Model().giving(x)))
    g.expect(choose(g, False, Model().giving(x), middle), -2 * value * [1, 2, 3, 4])
    g.nodes.reverse()
    check(g)


def test_a_run_time_condition_selects():
    for sign in 1, -1:
        g = Model()
        value = sign * np.float32([1, 4, 9])
        x = g.fed(value)
        is_positive = g.op("Greater", g.op("ReduceSum", x), 0.0)
        g.expect(
            choose(g, is_positive, branch("Sqrt", x), branch("Abs", x)), value**0.5 if sign > 0 else -value
        )
        check(g)
    assert f"const {x}" not in ir(g, *given(g))


def test_an_input_settles_branches_of_different_shapes():
    for rate in 8000, 16000:
        g = Model()
        x, value = g.drawn(6)
        name = g.fed(rate, "float32")
        halved = branch("Slice", x, [0], [6], [0], [2])
        wanted = value[::2] if rate == 16000 else -value
        g.expect(choose(g, g.op("Equal", name, 16000.0), halved, branch("Neg", x)), wanted)
        check(g)
    assert f"const {name}: f32" in ir(g, *given(g))
    refused(UNSUPPORTED, f"chooses between f32[3] and f32[6]. Give input '{name}'", g)


def test_an_integer_that_is_given_is_a_setting():
    g = Model()
    x, value = g.drawn(3)
    rate = g.fed(8000)
    g.expect(choose(g, g.op("Equal", rate, 16000), branch("Tanh", x), branch("Neg", x)), -value)
    check(g)
    assert "tanh" in ir(g) and "tanh" not in ir(g, *given(g))


def test_a_refusal_lists_operators_in_every_subgraph():
    for condition in "constant", "input":
        g, body = Model(), Model()
        x = g.input([3])
        _, goes_on = body.argument(), body.argument()
        yes, no = branch("a.First", x), branch("a.Second", x)
        body.output(goes_on, choose(body, g.fed(True) if condition == "input" else True, yes, no))
        g.output(g.op("Loop", 2, "", body=body))
        listed = f"a.First (node '{yes.outputs[0]}'), a.Second (node '{no.outputs[0]}')"
        refused(UNSUPPORTED, listed, g, *given(g))


def doubling(condition, collects=False):
    """A body that doubles its value and adds the round."""
    body = Model()
    round_, goes_on, value = body.argument(), body.argument(), body.argument()
    following = body.op("Add", body.op("Mul", value, 2.0), body.op("Cast", round_, to=1))
    body.output(condition(body, round_, following) if condition else goes_on, following)
    if collects:
        body.output(body.op("Neg", following))
        body.declared[body.outputs[-1]] = tensor_type(1, [2])
    return body


def doubled(value, rounds):
    steps = [value]
    for round_ in range(rounds):
        steps.append(steps[-1] * 2 + round_)
    return np.array(steps)


def test_loops_with_known_counts():
    g = Model()
    x, value = g.drawn(2)
    until_three = doubling(lambda body, round_, _: body.op("Less", round_, 2), True)
    for count, condition, body, rounds in (
        (4, "", doubling(None, True), 4),
        (g.fed(5), True, doubling(None, True), 5),
        ("", True, until_three, 3),
        (2**63 - 1, True, until_three, 3),
    ):
        last, every = g.op("Loop", count, condition, x, body=body, results=2)
        g.expect(last, doubled(value, rounds)[-1])
        g.expect(every, -doubled(value, rounds)[1:])
    last, every = g.op("Loop", 3, False, x, body=doubling(None, True), results=2)
    g.expect(last, value)
    g.expect(g.op("Shape", every), [0, 2])
    check(g)


def below_twenty(body, _, value):
    return body.op("Less", body.op("ReduceMax", value, keepdims=0), 20.0)


def test_a_loop_that_stops_at_run_time():
    for start, rounds in (30, 1), (2, 3), (-5, 6):
        g = Model()
        x = g.fed([start, start - 1], "float32")
        g.expect(g.op("Loop", 6, True, x, body=doubling(below_twenty)), doubled(g.feeds[0], rounds)[-1])
        check(g)
    assert f"const {x}" not in ir(g, *given(g))


def test_loops_that_cannot_be_unrolled():
    for status, message, count, condition, body in (
        (BAD_INPUT, "never ends", "", "", doubling(None)),
        (UNSUPPORTED, "limit of 50000 nodes", "", True, doubling(None)),
        (UNSUPPORTED, "limit of 1024 rounds. Give input", "", True, doubling(below_twenty)),
        (UNSUPPORTED, "the length of its result", 3, True, doubling(below_twenty, True)),
        (BAD_INPUT, "'body' has 1 outputs, expected 2", 3, True, branch("Not", True)),
    ):
        g = Model()
        refused(status, message, g.giving(g.op("Loop", count, condition, g.input([2]), body=body)))


def test_scans_along_any_axis_in_either_direction():
    g, body = Model(), Model()
    (x, xs), (y, ys), (start, first) = g.drawn(2, 5), g.drawn(5, 2), g.drawn(2)
    total = body.op("Add", body.argument(), body.op("Mul", body.argument(), body.argument()))
    body.output(total, body.op("Identity", total), body.op("Neg", total))
    inputs = dict(num_scan_inputs=2, scan_input_axes=[-1, 0], scan_input_directions=[0, 1])
    outputs = dict(scan_output_axes=[1, 0], scan_output_directions=[0, 1])
    results = g.op("Scan", start, x, y, body=body, results=3, **inputs, **outputs)
    sums = first + (xs.T * ys[::-1]).cumsum(0)
    for result, wanted in zip(results, (sums[-1], sums.T, -sums[::-1]), strict=True):
        g.expect(result, wanted)
    check(g)


def test_a_loop_builds_a_sequence_longer_than_one_concatenation():
    g, body = Model(), Model()
    round_, goes_on, items = body.argument(), body.argument(), body.argument()
    body.output(goes_on, body.op("SequenceInsert", items, round_, 0))
    items = g.op("Loop", 300, True, g.op("SequenceEmpty", dtype=7), body=body)
    g.expect(g.op("ConcatFromSequence", items, axis=0, new_axis=1), np.arange(300)[::-1])
    check(g)


def test_sequences():
    g, body = Model(), Model()
    x, value = g.drawn(3, 5)
    parts = g.op("SplitToSequence", x, 2, axis=1)
    g.expect(g.op("SequenceLength", parts), 3)
    g.expect(g.op("SequenceAt", g.op("Identity", parts), -1), value[:, 4:])
    g.expect(g.op("ConcatFromSequence", g.op("SequenceErase", parts, 1), axis=-1), value[:, [0, 1, 4]])
    g.expect(g.op("SequenceAt", g.op("SplitToSequence", x, [0, 1, 2]), 2), value[1:])
    rows = g.op("SequenceErase", g.op("SplitToSequence", x, keepdims=0))
    body.output(body.op("Mul", body.argument(), body.argument()))
    scaled = g.op("SequenceMap", rows, 3.0, body=body)
    g.expect(g.op("ConcatFromSequence", scaled, axis=1, new_axis=1), 3 * value[:2].T)
    pair = choose(
        g,
        g.fed(False),
        branch("SequenceConstruct", x, x),
        branch("Identity", g.op("SequenceConstruct", x, g.op("Neg", x))),
    )
    g.expect(g.op("SequenceAt", pair, 1), -value)
    check(g)


def test_misused_sequences():
    for status, message, use in (
        (BAD_INPUT, "position 2 is out of range for 2", lambda g, items: g.op("SequenceAt", items, 2)),
        (BAD_INPUT, "is a sequence, expected a tensor", lambda g, items: g.op("Shape", items)),
        (
            BAD_INPUT,
            "expected a tensor, found the sequence",
            lambda g, items: g.op("SequenceConstruct", items),
        ),
        (BAD_INPUT, "expected one type", lambda g, items: g.op("SequenceInsert", items, 1)),
        (UNSUPPORTED, "is not a tensor", lambda _, items: items),
    ):
        g = Model()
        refused(status, message, g.giving(use(g, g.op("SplitToSequence", g.input([2])))))


def test_optionals():
    g = Model()
    x, value = g.drawn(3)
    for optional, wanted in (g.op("Optional", x), value), (g.op("Identity", g.op("Optional")), -value):
        present = g.op("OptionalHasElement", optional)
        g.expect(choose(g, present, branch("OptionalGetElement", optional), branch("Neg", x)), wanted)
    check(g)


def test_shapes_from_scans_and_scatters():
    g = Model()
    x, value = g.drawn(2, 3, 4)
    sizes = g.op("ScatterND", g.op("CumSum", [2, 1, 1], 0), [[0], [2]], [4, 2])
    g.expect(g.op("Reshape", x, sizes), value.reshape(4, 3, 2))
    sizes = g.op("ScatterElements", [1, 2], [0, 0, 1], [2, 3, 2], reduction="add")
    g.expect(g.op("Reshape", x, sizes), value.reshape(6, 4))
    check(g)
