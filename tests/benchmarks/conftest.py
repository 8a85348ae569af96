import pytest


@pytest.fixture
def contest(benchmark):
    """Time one contender at one job. The table sets the contenders of a job side by side."""

    def run(job, contender, work, rounds=3, warmup_rounds=1, **notes):
        benchmark.group = job
        benchmark.extra_info.update(contender=contender, **notes)
        return benchmark.pedantic(work, rounds=rounds, warmup_rounds=warmup_rounds)

    return run
