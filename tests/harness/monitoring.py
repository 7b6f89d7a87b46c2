"""What a process answers at metrics.listen."""

import contextlib
import http.client
import re

from harness.program import until

LISTEN = ["--metrics-listen", "127.0.0.1:0", "--metrics-stall-s", 5]


class Watched:
    def __init__(self, daemon):
        self.daemon = daemon.await_log("event=metrics")
        self.address = re.search(r"http://([\d.:]+)/metrics", daemon.log)[1]

    def get(self, path):
        with contextlib.closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def metrics(self):
        """By their names, without `opfeed_`, and with their labels as they are written."""
        lines = re.findall(r"(?m)^opfeed_(.*) (\S+)$", self.get("/metrics")[1])
        return {name: float(value) for name, value in lines}

    def total(self, start):
        return sum(value for name, value in self.metrics().items() if name.startswith(start))

    def await_ready(self):
        until(lambda: self.get("/readyz") == (200, "ok\n"))
        return self

    def await_trouble(self, words):
        until(lambda: (answer := self.get("/readyz"))[0] == 503 and words in answer[1])
        assert self.get("/healthz")[0] == 200
