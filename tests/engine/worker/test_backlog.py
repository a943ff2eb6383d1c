from facesieve.engine.task import Action, Task
from facesieve.engine.worker.backlog import Backlog


def test_the_later_half_is_shared_but_never_a_listing():
    backlog = Backlog()
    backlog.add_tasks(enumerate([Task(b"", "")] * 6 + [Task(b"", "", action=Action.LIST)]))
    assert [backlog.take_back_half() for _ in range(4)] == [[3, 4, 5], [2], [1], []]
    assert [backlog.next_to_open().ticket for _ in range(2)] == [6, 0]
