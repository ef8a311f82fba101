"""An assignment as the queue keeps it, whole, so that a resumed batch needs no task file."""

from lab.session.assignment import Assignment
from lab.tasks.task import Task
from recorder.queue import Job, NewJob


def job_for(label: str, assignment: Assignment) -> NewJob:
    work = {
        "task": assignment.task.to_json(),
        "agent": assignment.agent,
        "seed": assignment.seed,
        "locale": assignment.locale,
        "variant": dict(assignment.variant),
    }
    return NewJob(label=label, place=assignment.on, work=work)


def assignment_for(job: Job) -> Assignment:
    return Assignment(
        task=Task.model_validate(job.work["task"]),
        agent=job.work["agent"],
        on=job.place,
        seed=job.work["seed"],
        locale=job.work["locale"],
        variant=job.work["variant"],
        session_id=job.session_id,
        batch_id=job.batch_id,
        job_id=job.id,
        attempt=job.attempts,
    )
