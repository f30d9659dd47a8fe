import json
from pathlib import Path

import pytest
from made_up_traces import KINDS, make_trace

from googlebotlike.cli.main import main
from googlebotlike.policy.recrawl import DAY
from googlebotlike.simulation.policies import ours, round_robin
from googlebotlike.simulation.replay import Staleness, compare, replay
from googlebotlike.simulation.trace import Trace, TracedPage, read_trace

SHARED = Path(__file__).parents[3] / "shared" / "data" / "traces"
SMALL = {"duration": 4 * DAY, "pages": [{"group": 0, "changes": [3.5 * DAY, 0.5 * DAY]}, {"changes": []}]}


def against_round_robin(trace, days):
    directories, cycle = [str(page.group) for page in trace.pages], days * DAY
    mine, baseline = (replay(trace, build(directories, cycle), cycle) for build in (ours, round_robin))
    return mine.stale / baseline.stale


def sample_of(name):
    """`googlebotlike simulate` on the whole trace gives the figures in docs/benchmarks.md."""
    if not (SHARED / name).exists():
        pytest.skip(f"{SHARED / name} is absent")
    trace = read_trace(SHARED / name)
    return Trace(trace.duration, trace.pages[::20])


def test_staleness_runs_from_the_first_unseen_change_to_the_fetch_or_the_end():
    # The first page is fetched at 10 and 30, the second at 20 and 40.
    trace = Trace(40, [TracedPage([4, 6, 35]), TracedPage([20, 21])])
    assert replay(trace, round_robin([], 20), 20) == Staleness((6 + 5 + 0 + 19) / 80, 4)


def test_spare_fetches_keep_intervals_in_proportion():
    fetched = []

    def next_due(page, changed, now):
        fetched.append(page)
        return now + (1e6, 3e6)[page]

    replay(Trace(400, [TracedPage([]), TracedPage([])]), next_due, 2)
    assert fetched.count(0) == pytest.approx(300, abs=2)


@pytest.mark.parametrize("days", [7, 30])
@pytest.mark.parametrize("kind", KINDS)
def test_never_loses_by_much_to_round_robin(kind, days):
    assert against_round_robin(make_trace(kind, pages=300, days=365), days) < 1.15


@pytest.mark.parametrize("kind", ["heavy_tailed", "by_directory", "bursts"])
def test_wins_where_pages_differ(kind):
    assert against_round_robin(make_trace(kind, pages=300, days=365), 7) < 0.85


def test_beats_every_baseline_on_govuk():
    outcomes = compare(sample_of("govuk.json"), 7)
    assert outcomes.pop("googlebotlike").stale < 0.6 * min(outcome.stale for outcome in outcomes.values())


def test_matches_round_robin_on_tldr():
    assert against_round_robin(sample_of("tldr.json"), 7) <= 1.05


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_prints_json_or_a_table(encoding, tmp_path, capsys):
    path = tmp_path / "trace.json"
    path.write_text(json.dumps(SMALL), encoding)
    assert main(["simulate", str(path), "--every", "2", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert list(printed) == ["googlebotlike", "round_robin", "nutch", "stormcrawler"]
    assert printed["round_robin"] == {"stale": 0.125, "fetches": 4}
    assert {outcome["fetches"] for outcome in printed.values()} == {4}
    assert main(["simulate", str(path), "--every", "2"]) == 0
    assert capsys.readouterr().out.splitlines()[2].split() == ["round_robin", "12.500%", "1.00", "4"]


@pytest.mark.parametrize(
    ("content", "every", "cause"),
    [
        ("", "7", "is not a trace"),
        pytest.param("[" * 100_000, "7", "is not a trace", id="deeply nested"),
        ('{"pages": [{"changes": []}]}', "7", "`duration`"),
        ('{"duration": NaN, "pages": [{"changes": []}]}', "7", "$.duration"),
        ('{"duration": 9, "pages": []}', "7", "$.pages"),
        ('{"duration": 9, "pages": [{"changes": [-1]}]}', "7", "$.pages[0].changes[0]"),
        ('{"duration": 9, "pages": [{"changes": [1700000000]}]}', "7", "after the duration"),
        (json.dumps(SMALL), "1e-9", "over 20,000,000 fetches"),
        *((json.dumps(SMALL), every, "--every takes") for every in ("0", "-1", "nan", "inf", "week")),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(content, every, cause, tmp_path, capsys):
    path = tmp_path / "trace.json"
    path.write_text(content)
    assert main(["simulate", str(path), "--every", every]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
