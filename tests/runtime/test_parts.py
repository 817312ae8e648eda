import threading
import time

import pytest

from barb_notebook.runtime import compiled


@pytest.mark.parametrize("failing", [0, 1])
def test_an_error_is_raised_only_when_no_part_is_still_at_work(monkeypatch, failing):
    monkeypatch.setattr(compiled, "core_count", lambda: 3)
    has_failed, ended = threading.Event(), []

    def work(part, _):
        if part == failing:
            has_failed.set()
            raise LookupError
        has_failed.wait(5)
        time.sleep(0.05)
        ended.append(part)

    with pytest.raises(LookupError):
        compiled.in_parts(work, 3, 10**7)
    assert sorted(ended) == [part for part in range(3) if part != failing]
