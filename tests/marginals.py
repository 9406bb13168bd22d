"""The TRBM as defined, by summing over every path of hidden states and missing binary entries."""

import numpy as np
from reference import binary_states


def posterior(reference, x, inputs=None):
    """log p(x_t | x_<t), P(h_t | x_<=t) and P(h_t | x) for every frame.

    Paths merge once no link can tell them apart, so the cost is linear in the length.
    """
    z, states = reference.standardise(x), binary_states(reference.n_hidden)
    assert not np.isnan(z[:, reference.gaussian]).any()
    depth = max(lag for *_, lag in reference.links)
    past = {"v": np.zeros_like(z), "h": np.zeros((len(z), reference.n_hidden)), "x": inputs}

    def moves(t, path):
        """Each way to continue a path: (the path then, the frame's hiddens, its probability)."""
        for back, (visible, hidden) in enumerate(reversed(path), 1):
            past["v"][t - back], past["h"][t - back] = visible, hidden
        rbm, missing = reference.rbm(t, past), np.isnan(z[t])
        log_partition = rbm.log_partition()
        for filling in binary_states(missing.sum()):
            frame = z[t].copy()
            frame[missing] = filling
            joint = np.exp(rbm.log_weights(frame) - log_partition)
            for hidden, probability in zip(states, joint, strict=True):
                yield (*path, (tuple(frame), tuple(hidden)))[-depth:], hidden, probability

    forward, steps, scores, filtered = {(): 1.0}, [], [], []
    for t in range(len(z)):
        step = [
            (path, weight, *move) for path, weight in forward.items() for move in moves(t, path)
        ]
        total = sum(weight * p for _, weight, _, _, p in step)
        forward = {}
        for _, weight, after, _, p in step:
            forward[after] = forward.get(after, 0) + weight * p / total
        filtered.append(sum(weight * p * hidden for _, weight, _, hidden, p in step) / total)
        steps.append(step)
        scores.append(total)

    backward, smoothed = dict.fromkeys(forward, 1.0), []
    for step, total in zip(steps[::-1], scores[::-1], strict=True):
        earlier, mean = {}, 0
        for path, weight, after, hidden, p in step:
            onward = p * backward[after] / total
            earlier[path] = earlier.get(path, 0) + onward
            mean = mean + weight * onward * hidden
        backward = earlier
        smoothed.append(mean)
    units = ~np.isnan(z) @ np.log(reference.scale)
    return np.log(scores) - units, np.array(filtered), np.array(smoothed[::-1])
