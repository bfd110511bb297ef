import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gramsweep.parallel import create_process_pool, map_in_order

UNGUARDED_SCRIPT = """
from gramsweep.parallel import create_process_pool, map_in_order
print("main", list(map_in_order(abs, range(-3, 0), 2, create_process_pool)))
"""


@pytest.mark.parametrize("create_executor", [ThreadPoolExecutor, create_process_pool])
def test_results_are_ordered_and_read_ahead_is_bounded(create_executor):
    items = iter(range(0, -100, -1))
    results = map_in_order(abs, items, 2, create_executor)
    assert [next(results) for _ in range(10)] == list(range(10))
    assert -15 <= next(items) <= -10
    results.close()


def test_process_pool_does_not_import_an_unguarded_main_script(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    process = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("main [3, 2, 1]\n", "")
