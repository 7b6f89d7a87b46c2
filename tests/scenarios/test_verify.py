"""verify: each kind of damage is found and mended, and nothing else is."""

import pytest
from harness import kafka
from harness.events import event, generated, payment
from harness.program import lines, parse_lines
from harness.servers import engine, redis
from harness.traffic import Traffic


def faults(feed, *words, status=1):
    found = parse_lines(feed("verify", "--json", *words, status=status).stdout)
    return {(each["fault"], each["id"]) for each in found}


class Vandal:
    def __init__(self, feed, organization="org-1"):
        self.organization = organization
        self.home = feed.index_of(organization)
        (self.elsewhere,) = set(feed.indices()) - {self.home}

    def path(self, name, index=None, routing=None):
        identity = f"{self.organization}~{name}"
        return f"/{index or self.home}/_doc/{identity}?routing={routing or self.organization}"

    def get(self, name):
        return engine("GET", self.path(name))["_source"]

    def put(self, name, document, **where):
        engine("PUT", self.path(name, **where), document)

    def delete(self, name):
        engine("DELETE", self.path(name))

    def forge(self, name):
        """Adds a claim, and the field that it gives."""
        document = self.get(name)
        self.put(
            name, document | {"claims": document["claims"] + " comment=4:fake", "comment": "fake"}
        )


@pytest.mark.either_engine
def test_each_kind_of_damage_is_found_and_mended(bare):
    feed = bare.init("--index-shards", 3)
    names = ["gone", "behind", "edited", "garbled", "moved", "doubled", "rerouted", "forged"]
    feed.load([*generated(100), *map(payment, names), payment("erased")])
    vandal = Vandal(feed)
    before = {name: vandal.get(name) for name in [*names, "erased"]}
    feed.load([event("behind", 1, status="posted"), event("erased", 1, erase=True)])
    assert "That is the whole history.\nNo differences." in feed("verify").stdout

    vandal.delete("gone")
    vandal.put("behind", before["behind"])
    vandal.put("erased", before["erased"])
    vandal.put("edited", before["edited"] | {"status": "posted"})
    vandal.put("garbled", before["garbled"] | {"claims": "v1 garbled"})
    vandal.delete("moved")
    vandal.put("moved", before["moved"], index=vandal.elsewhere)
    vandal.put("doubled", before["doubled"], index=vandal.elsewhere)
    vandal.delete("rerouted")
    for routing in "abcdef":  # some lead to its own shard, and some to others
        vandal.put("rerouted", before["rerouted"], routing=routing)
    vandal.forge("forged")
    vandal.put("invented", before["gone"] | {"operation_id": "invented"})
    expected = {
        "missing": ["gone"],
        "behind": ["behind", "erased"],
        "altered": ["edited", "garbled"],
        "misplaced": ["moved", "doubled", "rerouted"],
        "unexplained": ["forged", "invented"],
    }
    planted = {(fault, f"org-1~{name}") for fault, some in expected.items() for name in some}
    assert faults(feed) == faults(feed, "--org", "org-1") == planted
    assert faults(feed, "--org", "org-2", status=0) == set()
    assert "differed: 10. Mended: 10." in feed("verify", "--repair", status=1).stdout
    feed("verify")
    feed.converges()


def test_redis_does_not_bring_a_forged_claim_back(feed):
    feed.load([payment("a")])
    Vandal(feed).forge("a")
    feed.load([event("a", 1, status="posted")])
    assert "fake" in redis("GET", redis("KEYS", f"{feed.group}:*"))
    feed("verify", "--repair", status=1)
    feed.load([event("a", 2, purpose="later")])
    feed.converges()


def test_there_is_no_false_alarm_beside_traffic_and_past_a_limit(feed):
    crowd = [lines([event("crowded", source=f"s{number}", purpose="x")]) for number in range(40)]
    kafka.send(feed.topic, [*crowd, "junk", None])
    feed.publish(generated(1500))
    feed.running()
    with Traffic(feed, 100):
        for _ in range(3):
            feed("verify", "--repair", "--run-pending-mib", 1)


def test_events_that_wait_for_the_daemons_are_not_missed(feed):
    feed.load([payment("a")])
    feed.publish([event("a", 1, status="posted"), payment("b")])
    assert "not yet committed 2 of the events" in feed("verify").stdout


def test_with_part_of_history_nothing_older_is_doubted_or_lost(feed):
    feed.load([payment(name, purpose="old") for name in ["kept", "behind", "garbled", "later"]])
    feed.forget_records()
    vandal = Vandal(feed)
    before = vandal.get("behind")
    feed.load([event("behind", 1, status="posted")])
    assert "offsets 0 to " in feed("verify").stdout
    vandal.put("behind", before)
    vandal.put("garbled", vandal.get("garbled") | {"claims": "v1 garbled"})
    vandal.put("later", vandal.get("later") | {"claims": "v3 of a later release"})
    assert "differed: 3. Mended: 1." in feed("verify", "--repair", status=1).stdout
    assert faults(feed) == {("altered", "org-1~garbled"), ("altered", "org-1~later")}
    feed.converges()


def test_a_narrowed_repair_does_not_delete_a_document_of_another_organization(feed):
    feed.load([payment("a")])
    vandal = Vandal(feed)
    vandal.put("a", vandal.get("a") | {"organization_id": "org-2"})
    assert faults(feed, "--org", "org-2", "--repair") == {("altered", "org-1~a")}
    feed.converges()


def test_a_repair_does_not_undo_a_write_that_came_between(feed, proxy):
    def write_first(forward):
        proxy.choose_fault = lambda path: None
        feed.load([event(name, 2, purpose="between") for name in ["behind", "forged"]])
        return forward()

    feed.load([payment("behind"), payment("forged")])
    vandal = Vandal(feed)
    before = vandal.get("behind")
    feed.load([event("behind", 1, status="posted")])
    vandal.put("behind", before)
    vandal.forge("forged")
    feed.env["OPFEED_REDIS_URL"] = "off"
    proxy.choose_fault = lambda path: write_first if path.startswith("/_bulk") else None
    assert "differed: 2. Mended: 1." in feed("verify", "--repair", status=1).stdout
    assert faults(feed, "--repair") == {("unexplained", "org-1~forged")}
    feed.converges()


@pytest.mark.either_engine
def test_a_restored_snapshot_is_brought_up_to_date(feed):
    feed.load(generated(100))
    shelf = f"/_snapshot/{feed.prefix}"
    engine("PUT", shelf, {"type": "fs", "settings": {"location": feed.prefix}})
    which = {"indices": ",".join(feed.indices()), "include_global_state": False}
    engine("PUT", f"{shelf}/old?wait_for_completion=true", which)
    feed.load(generated(100, 2))
    engine("POST", f"/{which['indices']}/_close")
    restore = which | {"include_aliases": False}
    engine("POST", f"{shelf}/old/_restore?wait_for_completion=true", restore)
    engine("DELETE", shelf)
    assert "differed: 100. Mended: 100." in feed("verify", "--repair", status=1).stdout
    feed.load(generated(100, 2))
    feed.converges()
