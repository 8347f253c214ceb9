"""Reading a wheel as it is, beside unpacking it first."""

import shutil

from measuring import interleaved, run


def wheel_rows(calview, wheel):
    """Each is what `report` takes."""
    for command in ("targets", "kernels --json"):

        def unpacked(words=command):
            cost = run("unzip", "-q", wheel, "-d", "unpacked") + run(calview, *words.split(), "unpacked")
            shutil.rmtree("unpacked")
            return cost

        ours, peer = interleaved(5, lambda words=command: run(calview, *words.split(), wheel), unpacked)
        job = f"`{command}`, a wheel of {wheel.stat().st_size / 1e6:.0f} MB"
        yield job, ours, "`unzip`, then calview", peer, 1, 300
