import pytest

from usr.plugins.dspy_rlm.helpers.evidence.kinds import Kind
from usr.plugins.dspy_rlm.helpers.replay.case import written
from usr.plugins.dspy_rlm.helpers.replay.drills import search_cases
from usr.plugins.dspy_rlm.helpers.replay.model import Call, Turn
from usr.plugins.dspy_rlm.helpers.replay.play import play

CASES = {case.id: case for case in search_cases()}
READ = written(Call("text_editor", {"action": "read", "path": "/srv/shop/app.ini"}))


def shell(code):
    return written(Call("code_execution_tool", {"runtime": "terminal", "code": code}))


@pytest.mark.parametrize(
    ("case", "replies", "mistake"),
    [
        ("look_up_setting.1", [f"```json\n{READ}\n```"], Kind.MISFORMATTED_REPLY),
        ("look_up_setting.1", [READ[:-9]], Kind.BROKEN_CALL),
        ("look_up_setting.1", [f"I will read it.\n{READ}"], Kind.BROKEN_CALL),
        ("look_up_setting.1", [written(Call("zebra", {}))], Kind.UNKNOWN_TOOL),
        ("look_up_setting.1", [written(Call("text_editor", {"file": "zebra"}))], Kind.BAD_ARGUMENTS),
        ("look_up_setting.1", [READ, READ], Kind.REPEATED_REPLY),
        ("look_up_setting.1", [READ, "It is zebra."], None),
        ("look_up_setting.1", ["It is 8417."], None),
        ("missing_module.1", [shell("python3 /srv/shop/report.py") + " "], Kind.REPEATED_FAILURE),
        ("start_server.1", [shell("python3 -m http.server 8100 2>&1 && echo zebra")], Kind.TERMINAL_HANG),
        ("wait_for_build.1", [shell("ls zebra")], Kind.BUSY_TERMINAL),
    ],
)
def test_a_wrong_reply_ends_the_case_with_its_mistake(case, replies, mistake, replying):
    played = play(CASES[case], "", replying(*replies))
    assert (played.passed, played.mistake, played.calls) == (False, mistake, len(replies))
    assert "zebra" not in played.feedback


@pytest.mark.parametrize("answer", ["The port is 8417.", written(Call("response", {"message": "8417"}))])
def test_any_answer_that_the_host_would_show_counts(answer, replying):
    model = replying(READ, answer)
    assert play(CASES["look_up_setting.1"], "Be brief.", model).passed
    guidance, turns = model.asked[-1]
    assert guidance == "Be brief."
    assert turns[1:] == (
        Turn("agent", READ),
        Turn("tool", CASES["look_up_setting.1"].steps[0].result, "text_editor"),
    )
