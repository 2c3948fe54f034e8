from chaos import Chaos
from faulty import MIB


def test_a_short_chaos_run_passes_every_check(claw):
    chaos = Chaos(claw, seed=1, calls=16_000)
    assert {check: faults[:3] for check, faults in chaos.run().items() if faults} == {}
    assert chaos.outcomes["own result"] > 8000 and chaos.outcomes["crashed with"] > 0


class Sabotaged(Chaos):
    """Stands in for a broken host: it tampers with answers, and makes the real one hold things."""

    def disturb(self, kind, id):
        self.claw.control().socket.sendall(b" " * MIB)
        if self.sent == 0:
            self.send("calm0", "shell", "done", command="exec sleep 600")
            self.send("calm1", "misbehave", "done", how="exit")

    def receive(self, message):
        if message["id"] == 500:
            super().receive(message)
        if message["id"] == 501:
            message["result"]["content"][0]["text"] = "another call's result"
        if message["id"] != 502:
            super().receive(message)

    def drain(self):
        while len(self.pending) > 1:
            self.exchange()
        self.patience = 0
        super().drain()


def test_each_check_of_the_chaos_run_can_fail(claw):
    checks = Sabotaged(claw, seed=1, calls=1000).run()
    assert all(checks.values()), checks
    assert checks["answered once"] == ["call 500 got another answer", "call 502 got no answer"]
