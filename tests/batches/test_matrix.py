import pytest

from lab.batches.matrix import Matrix, select_tasks
from lab.batches.settings import Settings
from lab.errors import BadInput
from lab.tasks.task import Task

FIND = Task.model_validate(
    {"name": "find", "app": "a.b", "tags": ["smoke"], "inputs": {"who": "Ada"}, "steps": [{"tap": "${who}"}]}
)
PLAIN = Task.model_validate({"name": "plain", "app": "a.b", "tags": ["smoke", "slow"]})


def labels(tasks, **axes):
    return [label for label, _ in Matrix(**axes).expand(tasks)]


def test_every_cell_is_one_job_with_a_label_of_its_own():
    found = labels([FIND, PLAIN], on=["virtual", "apple"], agents=["a", "b"], locales=["de", "fr"], repeat=3)

    assert len(set(found)) == len(found) == 2 * 2 * 2 * 2 * 3
    assert found[0] == "find [a, de, virtual, #1]"


def test_rows_multiply_only_the_tasks_that_use_them():
    rows = [{"who": "Bo", "comment": "x"}, {"who": "Cy", "comment": "y"}]
    jobs = Matrix(rows=rows).expand([FIND, PLAIN])

    assert [(label, job.task.inputs) for label, job in jobs] == [
        ("find [row 1]", {"who": "Bo"}),
        ("find [row 2]", {"who": "Cy"}),
        ("plain", {}),
    ]


def test_repeats_share_a_seed_unless_asked_to_vary():
    assert [job.seed for _, job in Matrix(repeat=3, seed=7).expand([PLAIN])] == [7, 7, 7]
    assert [job.seed for _, job in Matrix(repeat=3, seed=7, vary_seed=True).expand([PLAIN])] == [7, 8, 9]


@pytest.mark.parametrize("count", [1, 3, 11])
def test_shards_cover_every_job_once(count):
    shards = [labels([FIND, PLAIN], repeat=5, shard=(index + 1, count)) for index in range(count)]

    assert sorted(label for shard in shards for label in shard) == sorted(labels([FIND, PLAIN], repeat=5))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ({"inputs": {"whom": "Bo"}}, "No task has an input named 'whom'"),
        ({"rows": [{"Who": "Bo"}]}, "Rename that column 'who'"),
        ({"rows": [{"Ada": "Bo"}]}, "first line must name them"),
        ({"rows": [{"who": "Bo"}, {}]}, "Row 2 of the inputs has no 'who'"),
        ({"rows": [{"who": "Bo"}], "inputs": {"who": "Cy"}}, "both --input and --inputs"),
        ({"locales": ["de,fr"]}, "not a locale"),
        ({"rows": [{"who": "\ud83d"}]}, "Row 1"),
        ({"shard": (0, 2)}, "counted from 1"),
        ({"repeat": 10**12}, "at most 100,000"),
        ({"on": ["virtual", "virtual"]}, "same value twice"),
    ],
)
def test_a_matrix_that_would_not_run_what_was_meant_is_refused(axes, message):
    with pytest.raises(BadInput, match=message):
        labels([FIND], **axes)


@pytest.mark.parametrize("bad", [{"workers": 0}, {"retries": -1}, {"max_cost": float("nan")}])
def test_settings_out_of_range_are_refused(bad):
    with pytest.raises(BadInput):
        Settings(**bad)


def test_tags_select_and_a_selection_of_nothing_is_no_success():
    assert select_tasks([FIND, PLAIN], ["slow"], []) == [PLAIN]
    assert select_tasks([FIND, PLAIN], ["smoke"], ["slow"]) == [FIND]
    with pytest.raises(BadInput, match="Their tags are: slow, smoke"):
        select_tasks([FIND, PLAIN], ["smok"], [])
