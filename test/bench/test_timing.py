"""The timing loop, on contenders whose times are made up."""

from harness import timing


class ColdAtFirst:
    """Ten times as slow on the first sample of each turn."""

    def __init__(self, seconds, log):
        self.seconds, self.log = seconds, log

    def sample(self, calls, samples):
        self.log.append(self.seconds)
        return [10 * self.seconds] + [self.seconds] * (samples - 1)


def test_warm_up_is_not_counted_and_each_round_has_one_turn_each():
    log = []
    times = [1e-6, 1e-3, 1.0]
    rounds = timing.Rounds(least=6, seconds=0)
    figures = timing.race([ColdAtFirst(seconds, log) for seconds in times], rounds)
    assert figures == [[seconds] * 6 for seconds in times]
    turns = log[-18:]
    orders = {tuple(turns[first : first + 3]) for first in range(0, 18, 3)}
    assert len(orders) > 1
    assert all(sorted(order) == times for order in orders)
