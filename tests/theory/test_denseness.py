from constructive.theory import neurons_needed


def test_each_eps_gets_a_count_or_a_reason():
    coarse, fine, hopeless = table = neurons_needed("sin(3*x)", [0.1, 0.01, 1e-10], method="staircase")
    assert 5 * coarse.neurons < fine.neurons and fine.bound < 0.01
    assert hopeless.neurons is None and "not reached" in str(table)
