"""`check_reply` and `guard`, with the official clients before a scripted server."""

import asyncio

import openai
import pytest
from log_layouts import EXCHANGES, FLAGGED, LOOP, Exchange, anthropic, completion, ollama, response
from wires import client_of

import cled

ONE, CALLS = Exchange("one"), EXCHANGES[-2]
ASKED = {"model": "m", "messages": ONE.asked[1:]}
APIS = {
    "chat": ("openai", completion, lambda c: c.chat.completions.create, ASKED),
    "responses": (
        "openai",
        response,
        lambda c: c.responses.create,
        {"model": "m", "input": "When?"},
    ),
    "messages": ("anthropic", anthropic, lambda c: c.messages.create, ASKED | {"max_tokens": 999}),
    "ollama": ("ollama", ollama, lambda c: c.chat, ASKED),
}


def serving(rig, write, *exchanges):
    return rig.upstream(*(lambda call, one=one: call.whole(write(one)) for one in exchanges))


@pytest.mark.parametrize("api", APIS)
def test_a_clients_reply_is_judged_in_every_channel(rig, api):
    package, write, method_of, request = APIS[api]
    create = method_of(client_of(package, serving(rig, write, *EXCHANGES).url))
    reports = {one.id: cled.check_reply(request, create(**request)) for one in EXCHANGES}
    assert {(name, one.channel) for name, one in reports.items() if one.corrupted} == FLAGGED
    assert reports["loop"].text == LOOP


@pytest.mark.parametrize("api", APIS)
def test_the_guard_takes_a_clients_method_as_it_is(rig, api):
    package, write, method_of, request = APIS[api]
    server, flags = serving(rig, write, EXCHANGES[-1], ONE), []
    create = cled.guard(
        method_of(client_of(package, server.url)), on_flag=lambda _, r: flags.append(r.channel)
    )
    assert cled.check_reply(request, create(**request)).text == ONE.content
    assert (flags, len(server.seen)) == (["arguments"], 2)


def test_the_guard_knows_the_request(rig):
    server = serving(rig, completion, CALLS)
    create = cled.guard(
        openai.AsyncOpenAI(base_url=server.url, api_key="k").chat.completions.create
    )
    tools = [{"type": "function", "function": {"name": "other"}}]

    async def runs(**more):
        server.seen.clear()
        await create(**ASKED, **more)
        return len(server.seen)

    async def all_runs():
        return [
            await runs(tools=openai.omit),
            await runs(tools=tools),
            await runs(tools=tools, store=True),
        ]

    assert asyncio.run(all_runs()) == [1, 2, 1]


def test_messages_are_the_context_of_a_text():
    calls = []

    @cled.guard
    def ask(messages):
        calls.append(messages)
        return "I will be kind.\n" * 20

    ask([{"role": "user", "content": "Write 'I will be kind.' 20 times."}])
    assert len(calls) == 1
    ask(ONE.asked)
    assert len(calls) == 3


def test_a_stream_is_refused(rig):
    server = serving(rig, completion, ONE)
    create = client_of("openai", server.url).chat.completions.create
    with pytest.raises(TypeError, match=r"cled\.Stream"):
        cled.guard(create)(**ASKED, stream=True)
    assert not server.seen
    with pytest.raises(TypeError, match=r"cled\.Stream"):
        cled.check_reply(ASKED, create(**ASKED, stream=True))
    with pytest.raises(TypeError, match="no whole reply"):
        cled.check_reply(ASKED, {"city": "Lima"})
