import json
from contextlib import closing

import httpx
import pytest

from rig.model.prompt import Prompt, Turn, answer, native, outage, overflow
from rig.model.scripts import DRIFT, RULE, flaky, learner, play
from rig.model.server import Model

SYSTEM = "Reply with tool_name and tool_args."


@pytest.fixture(scope="module")
def model():
    with closing(Model()) as running:
        yield running


@pytest.fixture(scope="module")
def post(model):
    with httpx.Client(base_url=model.url, trust_env=False) as client:
        yield lambda path, **body: client.post(path, json={"model": "scripted", **body})


def user(message):
    return {"role": "user", "content": json.dumps({"user_message": message})}


def opening(message, system=SYSTEM):
    return [{"role": "system", "content": system}, user(message)]


def text_of(response):
    return response.json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize(
    ("rule", "marker", "rate"), [("", "", 0.5), (RULE, "", 0.05), ("", DRIFT, 0.5), (RULE, DRIFT, 0.9)]
)
def test_the_learner_errs_as_often_as_its_prompt_implies(rule, marker, rate):
    def invents(number):
        turns = Turn("system", SYSTEM + rule), Turn("user", user(f"Task {number} {marker}")["content"])
        return json.loads(learner(Prompt("scripted", turns)).text)["tool_name"] != "text_editor"

    assert sum(map(invents, range(2000))) / 2000 == pytest.approx(rate, abs=0.03)


def test_playback_follows_the_conversation_and_then_answers(post):
    messages = opening(play("one", "two"))
    for expected in ("one", "two", answer().text):
        assert text_of(post("/chat/completions", messages=messages)) == expected
        messages += [{"role": "assistant", "content": expected}, {"role": "user", "content": "A result."}]


def test_a_utility_call_that_quotes_the_chat_plays_nothing(post):
    assert text_of(post("/chat/completions", messages=opening(play("one"), "Name it."))) == "Scripted chat"


def test_a_stream_adds_up_to_the_reply(post):
    reply = "é and more " * 50
    lines = post("/chat/completions", messages=opening(play(reply)), stream=True).text.split("\n\n")
    deltas = [json.loads(line.removeprefix("data: "))["choices"][0]["delta"] for line in lines[:-2]]
    assert "".join(delta.get("content", "") for delta in deltas) == reply
    assert lines[-2] == "data: [DONE]"


def test_errors(post):
    def statuses(reply):
        return [post("/chat/completions", messages=opening(play(reply))).status_code for _ in range(3)]

    assert statuses(outage()) == [500, 500, 500]
    assert statuses(overflow()) == [400, 400, 400]
    assert statuses(flaky(answer(), failures=2)) == [429, 429, 200]


def test_a_held_system_prompt_stays_in_force(post, model):
    first = post("/responses", input=opening(play(native("lookup", word="x")), SYSTEM + RULE)).json()
    assert first["output"][0]["name"] == "lookup"
    post("/responses", input=[user("Next")], previous_response_id=first["id"])
    assert RULE in model.log[-1].prompt.system
    assert RULE.encode() not in model.log[-1].raw
    assert post("/responses", input="Hi", previous_response_id="resp_absent").status_code == 400


def test_embeddings_depend_on_the_text(post):
    first, second, third = (
        row["embedding"] for row in post("/embeddings", input=["a", "b", "a"]).json()["data"]
    )
    assert first == third != second
