from maskwright.engines import Balancer, Engine


def engines(*loads):
    return [Engine("m", f"http://pod-{i}", in_flight=load) for i, load in enumerate(loads)]


def test_the_least_loaded_engine_wins():
    pods = engines(3, 1, 2)
    assert Balancer().choose(pods, None) is pods[1]


def test_equal_engines_take_turns():
    pods, balancer = engines(0, 0, 0), Balancer()
    assert [balancer.choose(pods, None) for _ in range(6)] == pods * 2


def test_a_prefix_returns_to_its_engine_until_that_one_is_overloaded():
    pods, balancer = engines(0, 0), Balancer()
    warm = balancer.choose(pods, prefix=7)
    warm.in_flight = 2
    assert balancer.choose(pods, prefix=7) is warm
    assert balancer.choose(pods, prefix=8) is not warm
    warm.in_flight = 3
    assert balancer.choose(pods, prefix=7) is not warm


def test_a_prefix_whose_engine_is_gone_moves():
    pods, balancer = engines(0, 1, 2), Balancer()
    balancer.choose(pods, prefix=7)
    assert balancer.choose(pods[1:], prefix=7) is pods[1]
