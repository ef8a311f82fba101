import pytest

from recorder.errors import Damaged
from recorder.queue import NewJob, Queue
from tests.recorder.samples import tamper


@pytest.mark.parametrize(
    "change", ["jobs SET work = '{'", "jobs SET verdict = 'fine'", "batch_parts SET holder = '[]'"]
)
def test_a_damaged_queue_is_named_as_damage(store, change):
    queue = Queue(store, store.begin_batch("night", {}))
    queue.add([NewJob(label="job", device_spec="virtual", work={})])
    queue.begin_part({}, {})
    tamper(store.path, f"UPDATE {change}")
    with pytest.raises(Damaged, match="cannot be read"):
        list(queue.jobs()), queue.latest_part()
