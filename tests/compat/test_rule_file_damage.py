"""A rule's file is whole, or an error."""

import numpy as np
from bigdl.optim.optimizer import SGD, OptimMethod
from file_faults import assert_old_or_new


def loaded(path):
    rule = OptimMethod.load(str(path)).method
    return rule.learningrate, np.asarray(rule._rates).tolist()


def test_a_failed_save_leaves_the_old_rule_or_the_new(tmp_path):
    def saver(rate):
        return lambda at: SGD(rate).save(str(at / "rule"), True)

    assert_old_or_new(tmp_path, saver(0.1), saver(0.2), lambda at: loaded(at / "rule"))


def test_no_flipped_bit_changes_a_rule(tmp_path):
    """A zip file has fields, such as times, that nothing reads."""
    SGD(0.1, learningrates=np.array([1.0, 2.0])).save(str(path := tmp_path / "rule"), True)
    data, rule, refusals = path.read_bytes(), loaded(path), 0
    for place, byte in enumerate(data):
        path.write_bytes(data[:place] + bytes([byte ^ 1 << place % 8]) + data[place + 1 :])
        try:
            assert loaded(path) == rule
        except ValueError:
            refusals += 1
    assert refusals > len(data) / 2
