"""Every benchmark, one after another, as Markdown tables. It takes about an hour; run nothing else meanwhile.

    python benchmarks/run.py

It needs ``wb_command``, and the outside data that SURFCOMPARE_SHARED points to. The spheres between fs_LR and
fsaverage are downloaded if they are not in the data directory. `calibration.py` takes 40 minutes more, and is run
separately.
"""

import subprocess
import sys
from pathlib import Path

for name in [
    "peers",
    "everything",
    "low_rank",
    "atlas_matrix",
    "evaluation",
    "figures",
    "groups",
    "group_validity",
    "networks",
    "network_validity",
    "pairs",
    "resampling",
    "validity",
    "adjustment",
    "power",
]:
    print(f"\n# {name}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
