import calview
from tests.tui.driving import exploring


async def test_the_review_has_only_the_faults_in_code_that_the_edits_caused(code_object):
    document = calview.open(code_object)
    document.set("saxpy/code/0x0060", "s_nop 0")
    async with exploring(document.save(), (120, 40)) as user:
        await user.type(":saxpy/lds<enter>e8<enter>")
        assert "needs" not in user.screen and user.explorer.workspace.overlays.mendable
        await user.type(":saxpy/code/0x0010<enter>Ds")
        assert "lgkmcnt(0)" in user.screen and "vmcnt(0)" not in user.screen
