"""`check` must not pass on a comparison that shows nothing."""

from commands import call, save


def check(parameter, value):
    return call(
        "check", save("f.seg", f"fn f(x: {parameter}[400]) -> (y) {{ let y = map(i < 400) {{ {value} }}; }}")
    )


def test_a_result_without_numbers_is_not_said_to_agree():
    done = check("f32", "log(x[i] - 2.0)")
    assert "NOT COMPARED" in done.stdout and "agrees" not in done.stdout, done
    assert "nothing was compared in 'y'" in done.stderr, done


def slow_test_a_result_that_shows_little_gets_a_warning():
    assert "are finite" in check("f32", "sqrt(x[i] - 0.8)").stderr
    assert "every element of 'y' is 0" in check("f32", "max(x[i] - 2.0, 0.0)").stderr
    assert check("f32", "x[i] * 2.0").stderr == ""
