import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, ParamSpec, TypeVar, overload

from cled._arguments import Budget, Channel, Text
from cled._core import Report
from cled._detector import Detector, core_of

P = ParamSpec("P")
Answer = TypeVar("Answer")


@overload
def guard(
    generate: Callable[P, Answer],
    /,
    *,
    budget: Budget = None,
    threshold: float | None = None,
    channel: Channel = "content",
    detector: Detector | None = None,
    text: Callable[[Any], Text | None] | None = None,
    on_flag: Callable[[Any, Report], object] | None = None,
) -> Callable[P, Answer]: ...


@overload
def guard(
    *,
    budget: Budget = None,
    threshold: float | None = None,
    channel: Channel = "content",
    detector: Detector | None = None,
    text: Callable[[Any], Text | None] | None = None,
    on_flag: Callable[[Any, Report], object] | None = None,
) -> Callable[[Callable[P, Answer]], Callable[P, Answer]]: ...


def guard(
    generate: Callable[..., Any] | None = None,
    /,
    *,
    budget: Budget = None,
    threshold: float | None = None,
    channel: Channel = "content",
    detector: Detector | None = None,
    text: Callable[[Any], Text | None] | None = None,
    on_flag: Callable[[Any, Report], object] | None = None,
) -> Callable[..., Any]:
    """Makes a function, sync or async, run once more when its answer is flagged.

    A transient fault seldom strikes twice, so the second answer stands though it is flagged too.
    The first stands if the second is worse, or if the second call raises.
    An argument called `prompt` is the detector's context. `text` picks the text out of an answer
    that is not one; None passes unchecked. `on_flag(answer, report)` hears of each flagged answer.
    """
    core = core_of(detector)
    core.threshold(budget, threshold, channel)  # Bad options fail before anything is generated.

    def gravity_of(answer: Any, prompt: Text | None) -> tuple[bool, bool, bool] | None:
        """Whether it is blank, certainly bad, and flagged. None if it has no text."""
        written = answer if text is None else text(answer)
        if written is None:
            return None
        if not isinstance(written, str | bytes):
            raise TypeError(
                f"the answer is of type {type(written).__name__}; "
                "pass text=, a function that picks its text"
            )
        report = core.check(written, prompt, budget, threshold, None, None, channel)
        if report.corrupted and on_flag is not None:
            on_flag(answer, report)
        return not written.strip(), report.strict, report.corrupted

    def better(first: Any, gravity: tuple[bool, ...], second: Any, prompt: Text | None) -> Any:
        # An answer with no text may be a tool call, which is better only than a blank.
        again = gravity_of(second, prompt) or (True, second is None, second is None)
        return first if again > gravity else second

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("what a generator has yielded cannot be taken back; use cled.Stream")
        prompt_of = _prompt_finder(function)

        async def settle(
            first: Awaitable[Any], again: Callable[[], Any], prompt: Text | None
        ) -> Any:
            gravity = gravity_of(answer := await first, prompt)
            if gravity is None or not any(gravity[1:]):
                return answer
            try:
                second = await again()
            except Exception:
                return answer
            return better(answer, gravity, second, prompt)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            call, prompt = functools.partial(function, *args, **kwargs), prompt_of(args, kwargs)
            if inspect.isawaitable(answer := call()):
                return settle(answer, call, prompt)
            gravity = gravity_of(answer, prompt)
            if gravity is None or not any(gravity[1:]):
                return answer
            try:
                second = call()
            except Exception:
                return answer
            return better(answer, gravity, second, prompt)

        # Frameworks ask whether a function is async before they call it.
        async def guarded_async(*args: Any, **kwargs: Any) -> Any:
            return await guarded(*args, **kwargs)

        is_async = inspect.iscoroutinefunction(function)
        return functools.wraps(function)(guarded_async if is_async else guarded)

    return decorate if generate is None else decorate(generate)


def _prompt_finder(
    function: Callable[..., Any],
) -> Callable[[tuple[Any, ...], dict[str, Any]], Text | None]:
    try:
        parameters = inspect.signature(function).parameters.values()
        names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    except ValueError:  # Compiled functions may have no signature.
        names = []

    def prompt_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Text | None:
        prompt = (dict(zip(names, args, strict=False)) | kwargs).get("prompt")
        return prompt if isinstance(prompt, str | bytes) else None

    return prompt_of
