import asyncio
import inspect

import pytest
from wires import BAD, GOOD

import cled


@pytest.mark.parametrize("style", ["sync", "async", "awaitable"])
@pytest.mark.parametrize(
    ("answers", "flags"), [([GOOD], 0), ([BAD, GOOD], 1), ([BAD, BAD + " the"], 2), ([None], 0)]
)
def test_a_flagged_answer_is_asked_for_once_more(style, answers, flags):
    left, flagged = [*answers, "never"], []

    async def later():
        return left.pop(0)

    function = {"sync": lambda: left.pop(0), "async": later, "awaitable": lambda: later()}[style]
    guarded = cled.guard(function, on_flag=lambda answer, report: flagged.append(answer))
    assert inspect.iscoroutinefunction(guarded) == (style == "async")
    assert (guarded() if style == "sync" else asyncio.run(guarded())) == answers[-1]
    assert (left, flagged) == (["never"], answers[:flags])


def test_a_method_keeps_its_name_and_its_prompt_is_context():
    class Model:
        calls = 0

        @cled.guard(text=lambda reply: reply["content"], budget="1%")
        def ask(self, prompt):
            self.calls += 1
            return {"content": "I will be kind.\n" * 20}

    (model := Model()).ask("Write 'I will be kind.' 20 times.")
    assert (model.calls, model.ask.__name__) == (1, "ask")
    model.ask(prompt="What is the capital of Peru?")
    assert model.calls == 3


def test_mistakes_are_named_and_exceptions_pass():
    with pytest.raises(cled.Error, match="budget"):
        cled.guard(budget=0)
    with pytest.raises(TypeError, match="Stream"):
        cled.guard(lambda: (yield))
    with pytest.raises(TypeError, match="text="):
        cled.guard(dict)()
    with pytest.raises(ZeroDivisionError):
        cled.guard(lambda: 1 / 0)()


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("second", ["", " \n", None, OSError()])
def test_the_first_answer_stands_if_the_second_is_worse_or_raises(is_async, second):
    left = [BAD, second]

    def generate():
        if isinstance(answer := left.pop(0), Exception):
            raise answer
        return answer

    async def later():
        return generate()

    assert (asyncio.run(cled.guard(later)()) if is_async else cled.guard(generate)()) == BAD
    assert not left
