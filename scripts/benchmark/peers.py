"""The Textual apps that the explorer is compared with. Each imports no more than it needs."""

import sys

from textual.app import App


class Empty(App):
    def compose(self):
        from textual.widgets import Static

        yield Static("ready")


class Minimal(App):
    def compose(self):
        from textual.widgets import Tree

        tree = Tree("ready")
        for number in range(1000):
            tree.root.add_leaf(f"entry {number}")
        tree.root.expand()
        yield tree


{"empty": Empty, "minimal": Minimal}[sys.argv[1]]().run()
