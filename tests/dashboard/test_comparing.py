from dashboards.content.session import SessionView
from tests.dashboard.scenes import FAILED, record


def test_a_failure_is_compared_with_a_pass_of_its_own_seed(store):
    same_seed = record(store, seed=7, agent="claude")
    record(store, seed=8)

    assert SessionView(store, record(store, judgement=FAILED, seed=7)).last_pass == same_seed
