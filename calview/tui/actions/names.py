"""Choosing the GPU whose names apply, and giving names of one's own."""

from calview.core.errors import CalviewError
from calview.formats.model.registers import KeyedValue
from calview.formats.model.settings import settings_of
from calview.gpu.names import Names
from calview.gpu.processors import Gpu
from calview.tui.dialogs.gpu_picker import GpuPicker
from calview.tui.dialogs.naming import NameForm
from calview.tui.workspace import Shell, Workspace


def choose_gpu(workspace: Workspace, shell: Shell) -> None:
    def use(gpu: Gpu | None) -> None:
        settings_of(workspace.document.root).gpu = gpu
        _rename(workspace, f"Registers are now named {f'for {gpu.label}' if gpu else 'as the file says'}.")

    shell.show_dialog(GpuPicker(use))


def name_key(workspace: Workspace, shell: Shell) -> None:
    def use(names: Names, message: str) -> None:
        settings_of(workspace.document.root).names = names
        _rename(workspace, message)

    node = workspace.node.owner.nearest(KeyedValue)
    if node is None:
        raise CalviewError("Only a key or a register can be named. Move to one first.")
    shell.show_dialog(NameForm(node, use))


def _rename(workspace: Workspace, message: str) -> None:
    workspace.document.refresh()
    workspace.renamed()
    workspace.reload()
    workspace.shell.say(message, "good")
