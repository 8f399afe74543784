"""The soak's callers. Each checks what it gets with a validator of its own, and names the outcome."""

import asyncio
import json

import jsonschema_rs

from tests.support.requests import CHAT, PERSON, Streamed, chat, closed_object, events_of, fitting, tool
from tests.support.scripted import DOCUMENT, script
from tests.support.vllm import MASK_ERROR

LIST = {"type": "array", "items": PERSON}
TOO_OLD = '{"name": "Methuselah", "age": 969}'


class BrokenPromise(Exception):
    pass


def expect(holds, what):
    if not holds:
        raise BrokenPromise(what)


def fits(schema, text):
    try:
        return jsonschema_rs.is_valid(schema, json.loads(text))
    except ValueError:
        return False


def explained(error):
    expect(error.get("message") and error.get("code") != "internal_error", f"an unexplained error: {error}")
    return str(error.get("code") or error["error_code"])


class Traffic:
    def __init__(self, random):
        self.random = random
        self.acknowledged = {}
        self.mix = {
            self.valid: 50,
            self.referenced: 12,
            self.responses: 6,
            self.tool_call: 6,
            self.invalid: 5,
            self.cut_off: 5,
            self.engine_fault: 5,
            self.new_schema: 3,
            self.hang_up: 3,
            self.mask_error: 2,
            self.bad_request: 2,
            self.register: 1,
        }

    async def one(self, session, number):
        (kind,) = self.random.choices(list(self.mix), list(self.mix.values()))
        return await kind(session, number)

    async def ask(self, session, schema, played, **fields):
        stream = self.random.random() < 0.4
        body = chat(script(**played), **(fields or fitting(schema)), stream=stream, max_tokens=32)
        async with session.post(CHAT, json=body) as reply:
            text = await reply.text()
        if reply.status != 200:
            return explained(json.loads(text)["error"])
        if stream:
            streamed = Streamed(text)
            if streamed.error:
                expect(not streamed.finish_reason, f"a finish beside an error: {text}")
                return explained(streamed.error)
            content, calls = streamed.content, streamed.calls
            finish, verdict = streamed.finish_reason, streamed.verdict
        else:
            (choice,) = json.loads(text)["choices"]
            content, calls = choice["message"]["content"], choice["message"].get("tool_calls")
            finish, verdict = choice["finish_reason"], choice["maskwright"]
        if calls:
            content = "".join(call["function"].get("arguments", "") for call in calls)
        expect(finish and verdict, f"no ending: {text}")
        if finish != "length" or verdict["valid"]:
            expect(fits(schema, content) if schema else verdict["valid"], f"passed off as valid: {text}")
        return verdict.get("reason", "valid")

    async def valid(self, session, _):
        return await self.ask(session, PERSON, {})

    async def referenced(self, session, _):
        return await self.ask(session, PERSON, {}, **fitting({"$ref": "maskwright:person@1"}))

    async def new_schema(self, session, number):
        return await self.ask(session, closed_object(n={"const": number}), {"texts": [f'{{"n": {number}}}']})

    async def invalid(self, session, _):
        return await self.ask(session, PERSON, {"texts": [TOO_OLD, self.random.choice([TOO_OLD, DOCUMENT])]})

    async def cut_off(self, session, _):
        text = f"[{DOCUMENT}, {DOCUMENT}]"[: self.random.randrange(70)]
        options = {"on_truncation": self.random.choice(["report", "close"])}
        played = {"texts": [text], "finish": "length"}
        return await self.ask(session, LIST, played, **fitting(LIST), maskwright=options)

    async def tool_call(self, session, _):
        played = {"calls": [["greet", self.random.choice([DOCUMENT, DOCUMENT, TOO_OLD])]]}
        fields = {"tools": [tool("greet", PERSON)], "tool_choice": "required", "parallel_tool_calls": False}
        return await self.ask(session, PERSON, played, **fields)

    async def engine_fault(self, session, _):
        (fault,) = self.random.choices(["die", "garbage", "abort", "end", "500", "hang"], [10] * 5 + [1])
        return await self.ask(session, PERSON, {"fault": fault, "after": self.random.randrange(5)})

    async def mask_error(self, session, _):
        return await self.ask(session, None, {"error": "dead_end"}, structured_outputs=MASK_ERROR)

    async def bad_request(self, session, _):
        return await self.ask(session, {"type": "nonsense"}, {})

    async def responses(self, session, _):
        form = {"type": "json_schema", "name": "person", "schema": PERSON}
        body = {"input": "Ada is 36.", "text": {"format": form}, "stream": True, "max_output_tokens": 32}
        async with session.post("/v1/responses", json=body) as reply:
            last = events_of(await reply.text())[-1] if reply.status == 200 else await reply.json()
        if "error" in last:
            return explained(last["error"])
        if last["type"] == "response.incomplete":
            return "truncated"
        expect(fits(PERSON, last["response"]["output"][0]["content"][0]["text"]), f"passed off: {last}")
        return "valid"

    async def hang_up(self, session, _):
        body = chat(script(delay=0.05), stream=self.random.random() < 0.5, max_tokens=32)
        request = asyncio.ensure_future(session.post(CHAT, json=body))
        await asyncio.sleep(self.random.uniform(0, 0.2))
        request.cancel()
        (reply,) = await asyncio.gather(request, return_exceptions=True)
        if not isinstance(reply, BaseException):
            reply.close()
        return "hung up"

    async def register(self, session, number):
        subject, schema = f"written-{number}", json.dumps({"const": number})
        async with session.post(f"/subjects/{subject}/versions", json={"schema": schema}) as reply:
            if reply.status != 200:
                return explained(await reply.json(content_type=None))
        self.acknowledged[subject] = schema
        return "registered"
