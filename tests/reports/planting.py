"""Documents with a chosen fault or change in them."""

import calview
from calview.reports.check import check_document
from tests.recipes import recipe


def opened(name):
    return calview.open(name if name.startswith("demo:") else recipe(name))


def edited(name, *assignments):
    """Each is SELECTOR=VALUE, or SELECTOR+=NUMBER."""
    document = opened(name)
    for assignment in assignments:
        selector, value = assignment.split("=", 1)
        if selector.endswith("+"):
            selector, value = selector[:-1], document.get(selector[:-1]) + int(value)
        document.set(selector, value)
    return document


def findings(document):
    return [finding for finding in check_document(document.root) if finding]
