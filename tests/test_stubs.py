import json

import pytest
from tiny import code

from lipbook.publish.exercises import probes
from lipbook.publish.live import givens, runner
from lipbook.publish.stubs import is_stub, stub

SOLUTION = '''from dataclasses import dataclass

SECRET = 7
RATE, OTHER_SECRET = 0.37, 8
FLOOR = 0.37


@dataclass
class Rows:
    """Row means."""

    axis: int
    power: float = 0.37

    # The SECRET is to scale
    def scale(self, x, floor=FLOOR): "Scaled."; return RATE * x * start'''
CHECK = "assert RATE > 0 and Rows(1).scale(1) == RATE"


def test_a_stub_outlines_classes_and_the_constants_that_are_asked_for():
    outline = stub(SOLUTION, CHECK)
    assert "SECRET" not in outline and "0.37" not in outline
    namespace = {"__name__": __name__}
    exec(outline, namespace)
    assert namespace["RATE"] is namespace["FLOOR"] is ...
    assert namespace["Rows"].scale.__doc__ == "Scaled."
    with pytest.raises(NotImplementedError, match="Write scale"):
        namespace["Rows"](1).scale(1)
    assert is_stub(outline) and not is_stub(SOLUTION)


def test_the_page_runs_a_class_and_a_constant():
    packed = givens.pack(f"{SOLUTION}\n{CHECK}", {"start": 1, "__name__": "__main__"})
    assert list(packed["summary"]) == ["start"]
    for answer, outcome in [(SOLUTION, "right"), (stub(SOLUTION, CHECK), "unsolved")]:
        request = json.dumps({"code": answer, "check": CHECK, "givens": packed})
        assert json.loads(runner.run(request))["outcome"] == outcome


def test_a_hidden_check_must_fail_on_the_stub_too():
    cells = [code(SOLUTION, "solution"), code(CHECK, "check")]
    exec(probes([*cells, code("Rows(2).scale(2)", "hidden-check")])[0], {"__name__": __name__})
    with pytest.raises(AssertionError, match="passes before"):
        exec(probes([*cells, code("Rows(2)", "hidden-check")])[0], {"__name__": __name__})
