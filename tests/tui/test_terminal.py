"""The installed program, in a real terminal."""

import os
import signal
import sys
import time
from functools import partial
from pathlib import Path

import pexpect
import pyte
import pytest

import calview

PROGRAM = Path(sys.executable).with_name("calview")


class Terminal:
    def __init__(self, *arguments, **environment):
        if not PROGRAM.exists():
            pytest.skip("needs calview to be installed")
        self.screen = pyte.Screen(80, 24)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        environment = os.environ | {"TERM": "xterm-256color"} | environment
        # Under nohup the program would inherit an ignored SIGHUP.
        heed_hangups = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
        words = list(map(str, arguments))
        self.child = pexpect.spawn(str(PROGRAM), words, dimensions=(24, 80), env=environment, preexec_fn=heed_hangups)

    def until(self, keys, words):
        self.child.send(keys)
        deadline = time.monotonic() + 60
        while words not in (shown := "\n".join(self.screen.display)):
            assert time.monotonic() < deadline, shown
            if self.child.expect([rb"(?s).+", pexpect.TIMEOUT], timeout=0.2) == 0:
                self.raw += self.child.after
                self._stream.feed(self.child.after)

    def status(self, keys):
        self.child.send(keys)
        self.child.expect(pexpect.EOF, timeout=60)
        return self.child.wait()


def test_find_edit_save_and_quit(image):
    terminal = Terminal(image)
    terminal.until("", "q quit")
    terminal.until("/num_gprs\re5", "0x72000003 → 0x72000005")
    terminal.until("\r\x13", "3 → 5")
    assert terminal.status("\rq") == 0
    assert calview.open(image).get("NUM_GPRS") == 5


def test_edits_survive_a_dropped_connection(image):
    terminal = Terminal(image, "--at", "NUM_GPRS", NO_COLOR="1")
    terminal.until("", "q quit")
    terminal.until("e7\r", "(was 3)")
    terminal.child.kill(signal.SIGHUP)
    terminal.child.wait()
    terminal = Terminal(image)
    terminal.until("", "Recover unsaved edits?")
    assert terminal.status("\rs\rq") == 0
    assert calview.open(image).get("NUM_GPRS") == 7
