"""The benchmarks' clock.

Pinned to one core, as with `taskset -c 0`, it counts processor time, so that other work on the machine does
not show. Otherwise it counts wall time.
"""

import time

from loky import cpu_count

ONE_CORE = cpu_count() == 1
clock = time.process_time if ONE_CORE else time.perf_counter
