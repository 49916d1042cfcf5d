"""The time that the adjustment adds to the default comparison on both 32k hemispheres.

python benchmarks/adjustment.py
"""

import numpy as np
from measure import RUN_COUNT, format_duration, measure_statement, print_header, print_row


def measure_comparison(null):
    return measure_statement(f"sc.compare('glasser', 'yeo17', null={null!r})", "warm_up()").seconds


if __name__ == "__main__":
    # The two nulls alternate, so that a change in the machine's load affects both.
    runs = [[measure_comparison(null) for null in ("spin", "adjusted_spin")] for _ in range(2 * RUN_COUNT)]
    plain, adjusted = np.median(runs, axis=0)
    print_header("plain spin", "adjusted spin", "added", "target")
    print_row(format_duration(plain), format_duration(adjusted), f"{adjusted / plain - 1:.0%}", "25%")
