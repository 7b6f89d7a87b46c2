"""Settings, flags, help, and what a command says when it cannot work."""

import re

import pytest
from harness.program import CHECKOUT, opfeed, parse_lines
from harness.servers import closed_port


def effective(*words, **options):
    rows = parse_lines(opfeed("config", "--json", *words, **options).stdout)
    return {row["name"]: (row["value"], row["origin"]) for row in rows}


def test_a_flag_beats_the_environment_and_that_beats_the_file(tmp_path):
    path = tmp_path / "opfeed.ini"
    path.write_bytes(
        "\ufeffprefix = bank\r\n; note\r\n[run]\r\n  linger_ms=1\r\nrequests = 1\r\n".encode()
    )
    env = {"OPFEED_RUN_LINGER_MS": "2", "OPFEED_RUN_REQUESTS": "2"}
    found = effective("--config", path, "--run-linger-ms", 3, env=env)
    assert found["run.linger_ms"] == ("3", "flag")
    assert found["run.requests"] == ("2", "environment")
    assert found["prefix"] == ("bank", "file")
    assert found["kafka.topics"] == ("bank.events", "default")


def test_printed_settings_read_back_the_same(tmp_path):
    env = {"OPFEED_PRIORITY_DEFAULT": "core, cards", "OPFEED_PREFIX": "bank"}
    (tmp_path / "printed.ini").write_text(opfeed("config", env=env).stdout)
    again = effective("--config", tmp_path / "printed.ini")
    assert {k: v[0] for k, v in again.items()} == {k: v[0] for k, v in effective(env=env).items()}


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("[run]\nlingr_ms = 1", "run.lingr_ms is not a setting"),
        ("[index]\ncount = 257", "index.count must be a whole number from 1 to 256"),
        ("[input]\ntimezone = Moscow", "input.timezone must be a time zone"),
        ("[priority]\namuont = core", "[priority] amuont: is not a field"),
        ("[aliases.status]\nok = fine", "[aliases.status] ok: must stand for"),
        ("[presets]\nbig = size=9", "preset big: size is not a filter"),
        ("[kafka]\ntopics = opfeed.dead", "dead letters would circle"),
        ("[elastic]\nca_file = ca.pem", "elastic.url must start with https://"),
        ("[elastic]\npassword = secret", "give both elastic.user and elastic.password"),
        ("[elastic]\nurl = http://a:secret@b\napi_key = secret", "give only one of"),
        ("[redis]\npassword = file:no-such", "check redis.password"),
        ("[rdkafka]\nssl.ca.location = ca.pem", "needs a security.protocol with ssl"),
        ("[redis]\nsentinels = a", "redis.sentinels must be hosts with their ports"),
        ("[allow.erase]\ndefault = a b", "[allow.erase] default: must list sources"),
        ("prefix = a\nsecret", ":2: expected"),
        ("[elastic]\nurl = user:secret@host", "elastic.url must be a URL"),
    ],
)
def test_a_wrong_setting_gives_one_line(text, complaint, tmp_path):
    (tmp_path / "wrong.ini").write_text(text)
    (line,) = opfeed("run", "--config", tmp_path / "wrong.ini", status=2).stderr.splitlines()
    assert complaint in line and "secret" not in line


@pytest.mark.parametrize(
    "pair",
    [
        "enable.auto.offset.store=true",
        "auto.offset.reset=latest",
        "topic.auto.offset.reset=earliest",
        "isolation.level=read_uncommitted",
        "acks=1",
        "group.id=mine",
        "no.such.property=1",
    ],
)
def test_a_kafka_property_that_would_break_an_invariant_is_refused(pair):
    assert pair.split("=")[0] in opfeed("config", "-X", pair, status=2).stderr


def test_secrets_are_neither_printed_nor_taken_from_flags():
    env = {
        "OPFEED_ELASTIC_URL": "https://me:hunter2@127.0.0.1",
        "OPFEED_REDIS_URL": "redis://:hunter2@127.0.0.1",
        "OPFEED_RDKAFKA_SASL_PASSWORD": "hunter2",
        "OPFEED_RDKAFKA_SECURITY_PROTOCOL": "SASL_SSL",
    }
    assert opfeed("config", env=env).stdout.count("***") == 3
    assert "hunter2" not in opfeed("config", env=env).stdout
    for flag in ["--elastic-url=http://me:hunter2@a", "--rdkafka=sasl.password=hunter2"]:
        assert "hunter2" not in opfeed("config", flag, status=2).stderr


@pytest.mark.parametrize(
    "words, setting",
    [
        (["init"], "elastic.url"),
        (["init"], "kafka.brokers"),
        (["publish"], "kafka.brokers"),
        (["run", "--drain"], "elastic.url"),
        (["run", "--drain"], "kafka.brokers"),
        (["search", "--org", "a"], "elastic.url"),
    ],
)
def test_an_unreachable_server_gives_one_line_with_a_hint(feed, words, setting):
    with closed_port() as port:
        address = f"{'http://' if setting == 'elastic.url' else ''}127.0.0.1:{port}"
        flags = ["--" + setting.replace(".", "-"), address, "--kafka-timeout-ms", 1500]
        (line,) = feed(*words, *flags, status=3).stderr.splitlines()
    assert address in line and f"check {setting}" in line


@pytest.mark.parametrize("words", [["publish"], ["run"], ["search", "--org", "a"]])
def test_a_command_before_init_points_to_init(bare, words):
    assert "`opfeed init`" in bare(*words, status=3).stderr


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  (\w+) ", opfeed("--help").stdout, re.MULTILINE)
    assert {"validate", "fold", "run"} < set(commands)
    for command in commands:
        assert f"opfeed {command}" in opfeed(command, "--help").stdout.split("Examples:")[1]
        assert "--help" in opfeed(command, "--no-such-flag", status=2).stderr


def test_the_references_are_current():
    assert opfeed("config", "--reference").stdout in (CHECKOUT / "docs/settings.md").read_text()
    for page in ["commands", "metrics"]:
        assert opfeed("reference", page).stdout in (CHECKOUT / f"docs/{page}.md").read_text()


def test_the_commented_file_holds_the_defaults(tmp_path):
    text = re.sub("(?m)^;", "", opfeed("reference", "settings").stdout)
    (tmp_path / "all.ini").write_text(text)
    expected = {name: (value, "file") for name, (value, _) in effective().items()}
    assert effective("--config", tmp_path / "all.ini") == expected
