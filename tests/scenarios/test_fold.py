"""validate, fold and generate, which need no server."""

import json
import re
from collections import Counter

import jsonschema
import pytest
from harness import model
from harness.events import START_MS, event, generated, payment
from harness.program import CHECKOUT, lines, opfeed, parse_lines

CASES = CHECKOUT / "tests/cases"


@pytest.mark.parametrize(
    "case, options", [("merge", []), ("priority", ["--config", CASES / "priority.ini"])]
)
def test_worked_cases_fold_in_any_order(case, options, dice):
    events = (CASES / f"{case}.events.jsonl").read_text().splitlines()
    expected = parse_lines((CASES / f"{case}.documents.jsonl").read_text())
    for _ in range(5):
        assert parse_lines(opfeed("fold", *options, stdin="\n".join(events)).stdout) == expected
        events += dice.sample(events, 3)
        dice.shuffle(events)


def test_each_refused_case_names_its_line_and_member():
    path = CASES / "refused.events.jsonl"
    result = opfeed("fold", path, status=1)
    reports = zip(parse_lines(path.read_text()), result.stderr.splitlines(), strict=True)
    for number, (case, report) in enumerate(reports, 1):
        member = re.fullmatch(rf"{re.escape(str(path))}:{number}: ([\w.]+): .+", report)[1]
        assert member in case["operation_id"]
    assert result.stdout == ""


def random_event(dice, operation):
    def time():
        return START_MS + 1000 * dice.randrange(4)

    choices = [
        (0.7, "status", dice.choice(list(model.TIERS))),
        (0.5, "direction", dice.choice(["debit", "credit"])),
        (0.5, "amount", {"value": dice.choice([2, 10]), "currency": dice.choice(["RUB", "USD"])}),
        (0.3, "comment", dice.choice("aZя")),
        (0.1, "hidden", dice.random() < 0.5),
        (0.2, "posted_at", time() - 1000),
        (0.1, "created_at", time()),
        (0.2, "clear", dice.sample(model.FIELDS, 2)),
        (0.1, "retract", True),
        (0.005, "erase", True),
    ]
    members = {name: value for chance, name, value in choices if dice.random() < chance}
    if "status" in members and dice.random() < 0.4:
        members["status_reason"] = dice.choice("xy")
    if "status" in members and dice.random() < 0.15:
        members["correction"] = True
    stamp = {"source": dice.choice("abc"), "version": dice.randrange(3), "occurred_at": time()}
    return event(operation, **stamp, **members)


@pytest.mark.parametrize(
    "priorities", [{}, {"default": ["b"]}, {"default": ["a", "c"], "status": ["c"], "amount": []}]
)
def test_fold_agrees_with_an_independent_model(priorities, dice, tmp_path):
    stories = {
        f"op-{n}": [random_event(dice, f"op-{n}") for _ in range(dice.randint(1, 9))]
        for n in range(3000)
    }
    settings = tmp_path / "priority.ini"
    settings.write_text(
        "[priority]\n" + "".join(f"{key} = {','.join(s)}\n" for key, s in priorities.items())
    )
    text = "".join(map(lines, stories.values()))
    documents = parse_lines(opfeed("fold", "--config", settings, stdin=text).stdout)
    found = {d.pop("operation_id"): d for d in documents if d.pop("organization_id")}
    for operation, events in stories.items():
        assert found.get(operation) == model.fold(events, priorities), events


TWO = [payment("a", purpose='Аренда "[{"\\'), payment("b")]


@pytest.mark.parametrize(
    "name, text",
    [
        ("windows.jsonl", "\ufeff" + lines(TWO).replace("\n", "\r\n\r\n")),
        ("joined.jsonl", "".join("\ufeff" + lines([each]) for each in TWO)),
        ("unended.jsonl", " \n" + lines(TWO).rstrip()),
        ("array.JSON", "\ufeff" + json.dumps(TWO, indent=2).replace("\n", "\r\n")),
        ("lines.json", lines(TWO)),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, text, tmp_path):
    (tmp_path / name).write_bytes(text.encode())
    assert opfeed("fold", tmp_path / name).stdout == opfeed("fold", stdin=lines(TWO)).stdout != ""


def test_a_refused_event_stops_nothing_else_and_is_not_quoted():
    huge = payment("huge", later="x" * 3_000_000)
    text = lines(TWO[:1]) + '{"purpose": secret\n' + lines([huge, TWO[1] | {"\x1b[2J": 1}])
    result = opfeed("validate", stdin=text, status=1)
    assert result.stdout == "2 valid, 2 refused\n"
    assert result.stderr.splitlines() == [
        "-:2: purpose: is not valid JSON",
        "-:3: event: is larger than 256 KiB",
        "ignored the unknown member \ufffd[2J in 1 event",
    ]


def test_a_cut_array_is_refused_after_its_whole_events(tmp_path):
    (tmp_path / "cut.json").write_text(json.dumps(TWO)[:-1])
    assert opfeed("validate", tmp_path / "cut.json", status=1).stdout == "2 valid, 1 refused\n"


def test_a_missing_file_is_named_before_any_is_read(tmp_path):
    result = opfeed("fold", CASES / "merge.events.jsonl", tmp_path / "absent", status=2)
    assert "absent: No such file" in result.stderr and result.stdout == ""


def test_aliases_and_the_input_zone_apply(tmp_path):
    settings = tmp_path / "bank.ini"
    settings.write_text(
        "[input]\ntimezone = Europe/Moscow\n[aliases.status]\nПроведена = posted\n"
        "[aliases.currency]\n643 = RUB\n[aliases.direction]\nК = credit\n"
    )
    theirs = payment("a", currency=643, status="ПРОВЕДЕНА", direction="к", occurred_at="2026-03-02")
    ours = payment("a", status="posted", direction="credit", occurred_at="2026-03-01T21:00:00Z")
    folded = opfeed("fold", "--config", settings, stdin=lines([theirs])).stdout
    assert folded == opfeed("fold", stdin=lines([ours])).stdout


def test_generated_events_are_repeatable_disordered_and_fit_the_schemas():
    text = generated(600, 7, "--until", "2026-01-01", "--years", 2)
    assert text == generated(600, 7, "--until", "2026-01-01", "--years", 2) != generated(600, 8)
    events = parse_lines("".join(text))
    documents = parse_lines(opfeed("fold", stdin="".join(text)).stdout)
    for name, objects in [("event", events), ("document", documents)]:
        schema = json.loads((CHECKOUT / f"schemas/{name}.schema.json").read_text())
        validator = jsonschema.Draft202012Validator(schema)
        for each in objects:
            validator.validate(each)

    times = [each["occurred_at"] for each in events]
    assert len(documents) == 600 and 3.5 < len(events) / 600 < 4.5
    assert len(set(text)) < len(text) and times != sorted(times)
    assert "2024" < min(times) < "2024-02" and "2025-12" < max(times) < "2026"
    assert any(each.get("correction") for each in events)
    assert Counter(each["organization_id"] for each in documents)["org-1"] > 90
