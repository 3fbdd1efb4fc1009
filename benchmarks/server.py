"""The server: a raw scan's wait, pages while it is processed, and confirmations."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

from harness import Targets, atrophia_command, ixi_by_age, start, timed

arguments = start(__doc__, threads=2)

import numpy as np
from serving import User, served

data, out, targets = arguments.data, arguments.out, Targets()
atrophia_command(
    "train",
    *ixi_by_age(data, out),
    "--methods",
    "online",
)
shutil.rmtree(out / "clinic", ignore_errors=True)
heads = [next(data.glob(f"freesurfer/{name}/mri/[oT]*.mgz")) for name in ("aomic-0001", "OAS1*")]
with served(out / "ixi/online.atrophia", out / "clinic") as (_, address, secrets):
    admin = User(address).enter("admin", secrets["admin"])
    doctor = User(address).enter(
        **admin("POST", "accounts", {"username": "d", "role": "clinician"})
    )
    patients = [doctor.add_patient() for _ in range(100)]

    def upload(patient, head):
        return doctor(
            "POST",
            f"patients/{patient}/scans",
            content=head.read_bytes(),
            params={"filename": head.name},
        )["id"]

    first, seconds = timed(lambda: doctor.finished(upload(patients[0], heads[0])))
    print(f"a raw 1 mm scan, from upload to result: {seconds:.0f} s ({first['stage']})")
    waits = [timed(doctor.confirm, first["id"], name)[1] for name in ("older", "younger") * 10]
    print(f"a confirmation: {1000 * np.median(waits):.0f} ms")
    views = [timed(doctor, "GET", "scans/1/surfaces/left-cortex")[1] for _ in range(3)]
    print(f"a 3D view: {1000 * min(views):.0f} ms")
    readers, busy = [User(address).enter("d") for _ in range(20)], [True]

    def read(user):
        """With no pause between pages."""
        paths = cycle(["patients", f"patients/{patients[0]}", f"scans/{first['id']}", "model"])
        return [
            timed(user, "GET", path)[1]
            for path, _ in zip(paths, iter(lambda: busy[0], False), strict=False)
        ]

    scan = upload(patients[1], heads[1])
    with ThreadPoolExecutor(20) as pool:
        pages = pool.map(read, readers)
        time.sleep(20)
        busy[0] = False
        waits = np.concatenate(list(pages))
    print(
        f"{len(waits)} pages in 20 s; the scan was still {doctor('GET', f'scans/{scan}')['stage']}"
    )
    targets.at_most("20 readers, 95th percentile, ms", 1000 * np.percentile(waits, 95), 300)
    targets.at_most("a scan, seconds", seconds, 120)
targets.finish()
