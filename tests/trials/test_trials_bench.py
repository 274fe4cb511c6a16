import json

import pytest

from benchmarks.trials import SECTIONS, Bench, main, rows
from benchmarks.trials.experiment import trial


def test_one_row_is_repeatable_json(capsys):
    for _ in range(2):
        assert (
            main(["--incumbent", "0.5", "--candidate", "0.05", "--seed", "3", "--runs", "20", "--json"]) == 0
        )
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first == second
    assert first["promoted"] > 0.9
    assert first["wald"]["median_messages"] <= first["median_messages"] < 60


@pytest.mark.parametrize("args", [["--incumbent", "0.3"], ["--incumbent", "30", "--candidate", "15"]])
def test_bad_rates_are_refused(args, capsys):
    with pytest.raises(SystemExit):
        main(args)
    assert "a rate from 0 to 1" in capsys.readouterr().err


def test_a_missed_target_fails_the_run(monkeypatch, capsys):
    monkeypatch.setattr(rows, "TARGETS", [rows.Row("too soon", rows.DEMO, messages=5)])
    assert main(["--only", "targets", "--runs", "2"]) == 1
    assert "MISSED" in capsys.readouterr().out


def test_a_useless_rule_is_rarely_promoted_in_the_roughest_traffic():
    scenario = rows.rates(0.5, 0.5)._replace(chats=True, late=True)
    assert Bench(150, 7).summary(scenario, trial)["promoted"] <= 0.08


def test_a_rule_that_turns_harmful_or_useless_is_undone():
    assert [figures["undone"] for figures in SECTIONS["turns"](Bench(3, 7))] == [1] * len(rows.TURNS)


def test_the_forecast_is_of_the_right_size():
    assert all(0.5 <= figures["median_ratio"] <= 2 for figures in SECTIONS["forecasts"](Bench(40, 7)))
