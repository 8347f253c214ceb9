"""Drive the explorer with keys and save what it shows in screenshots/.

Needs rsvg-convert, DejaVu Sans Mono, clang-22 and lld-22.
"""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import calview
from calview.tui.app import ExplorerApp

FOLDER = Path(sys.argv[1]).absolute() if len(sys.argv) > 1 else Path(__file__).absolute().parent.parent / "screenshots"
KERNEL, OLDER = "tile.hsaco", "older.hsaco"
FLAGS = "-x cl -cl-std=CL2.0 -O2 -g -nogpulib --target=amdgcn-amd-amdhsa -mcpu=gfx942"

# A name, the file, the terminal's size, and keys. A word in quotes is typed.
SHOTS = (
    ("code-screen", KERNEL, (124, 42), ": 'tile/code' enter c / 'v_mfma' enter"),
    ("side-by-side", KERNEL, (124, 36), f"= '{OLDER}' enter : 'tile/code' enter W }}"),
    (
        "insert-instruction",
        "demo:hsa",
        (110, 30),
        ": 'block_sum' enter c O enter / 'ds_write' enter i 'ds_read_b32 v4, v1' enter i 'v_add_u32 v4, 1, v4' enter",
    ),
    ("edit-register", "demo:cal", (124, 42), "/ 'num_gprs' enter e 5"),
    ("small-terminal", "demo:cal", (80, 24), "/ 'num_gprs' enter e 5 enter"),
    ("choose-a-value", "demo:cal", (124, 30), "t / 'z_order' enter e down"),
    ("unknown-entry", "demo:unknown", (124, 34), "]"),
    ("name-an-entry", "demo:unknown", (100, 26), "[ r 'MODE_BITS' tab 'seen in one image' tab 'KIND=3:0' space 'ON=8'"),
    ("kernel", "demo:hsa", (124, 30), ": 'block_sum/lds' enter e '32768' enter"),
    ("machine-code", "demo:hsa", (160, 40), "/ 'v_add_u32' space '42' enter space j"),
    ("terascale-code", "demo:cal", (124, 30), ": 'kernel/code' enter"),
    ("kernels", "demo:hsa", (100, 12), ": 'block_sum/lds' enter e '32768' enter K o"),
    ("review", "demo:hsa", (100, 26), ": 'saxpy/.vgpr_count' enter e '40' enter s"),
)


def key_presses(script):
    for word in re.findall(r"'[^']*'|\S+", script):
        yield from (key.replace(" ", "space") for key in word.strip("'")) if word.startswith("'") else [word]


async def picture(file, size, script):
    app = ExplorerApp(calview.open(file), calview.open)
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        await pilot.press(*key_presses(script))
        await pilot.pause(0.4)
        await app.workers.wait_for_complete()
        await pilot.pause()
        return app.export_screenshot(title=f"calview {file}")


def compile_kernel(source):
    shutil.copy(source, "tile.cl")
    subprocess.run(["clang-22", *FLAGS.split(), "tile.cl", "-o", KERNEL], check=True)
    subprocess.run(["clang-22", *FLAGS.split(), "-mllvm", "-disable-lsr", "tile.cl", "-o", OLDER], check=True)


def main():
    source = Path(__file__).absolute().with_name("screenshot_kernel.cl")
    FOLDER.mkdir(exist_ok=True)
    os.environ.pop("NO_COLOR", None)
    for name, file, *shot in SHOTS:
        with tempfile.TemporaryDirectory() as home, chdir(home):
            os.environ.update(HOME=home, XDG_CONFIG_HOME=f"{home}/.config", XDG_STATE_HOME=f"{home}/.state")
            if file == KERNEL:
                compile_kernel(source)
            svg = asyncio.run(picture(file, *shot))
        # Without this, rsvg drops the space that starts a styled run, and the columns shift.
        svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("Fira Code, monospace", "DejaVu Sans Mono")
        subprocess.run(["rsvg-convert", "-o", FOLDER / f"{name}.png"], input=svg.encode(), check=True)


if __name__ == "__main__":
    main()
