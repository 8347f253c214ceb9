import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import calview
from calview.cli.main import main
from calview.core.errors import CalviewError
from calview.core.search import Query
from calview.core.walking import walk
from calview.gpu.processors import find_gpu
from calview.gpu.user_config import config_file, load_names
from calview.gpu.user_names import UserName, format_fields, parse_fields
from calview.gpu.user_saving import forget_name, save_name

SAMPLE = Path(__file__).parent / "samples" / "names-v1.toml"
TAHITI, TONGA, RV770 = map(find_gpu, ("tahiti", "tonga", "rv770"))


@pytest.fixture(autouse=True)
def empty_config_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def team_file(tmp_path):
    return Path(shutil.copy(SAMPLE, tmp_path / "team.toml"))


def comments_in(text):
    return [line[line.index("#") :] for line in text.splitlines() if "#" in line]


def test_version_1_names_apply_in_selectors_and_edits():
    document = calview.open("demo:unknown", names=SAMPLE)
    assert document.get("vgprs_again") == 23
    document.set("DISPATCH_HINT/WIDTH", 3)
    assert document.get("0x80002004") == 0x103
    assert document.node("VGPRS_AGAIN").origin == ("names-v1.toml", "user")


def test_a_search_finds_the_users_names():
    document = calview.open("demo:unknown", names=SAMPLE)
    assert [node.name for node in walk(document.root) if Query("dispatch_h").matches(node)] == ["DISPATCH_HINT"]


def test_a_name_for_one_family_leaves_the_others_alone():
    names = load_names([SAMPLE])
    assert names.lookup(TAHITI, 0x80002004).name == "DISPATCH_HINT"
    assert names.lookup(TONGA, 0x80002004) is None
    assert names.lookup(None, 0x80002000).name == "VGPRS_AGAIN"


def test_a_renamed_register_keeps_its_fields_and_answers_to_its_old_name():
    document = calview.open("demo:cal", names=SAMPLE)
    assert document.get("PS_RESOURCES/NUM_GPRS") == document.get("SQ_PGM_RESOURCES_PS/NUM_GPRS") == 3
    assert document.node("PS_RESOURCES/NUM_GPRS").origin.confidence == "vendor"
    assert load_names([SAMPLE]).find(RV770, "SQ_PGM_RESOURCES_PS").name == "PS_RESOURCES"


def test_without_builtin_names_only_the_users_apply(capsys):
    assert main(["regs", "demo:cal", "--json", "--no-builtin-names", "--names", str(SAMPLE)]) == 0
    named = [row for row in json.loads(capsys.readouterr().out) if row["name"]]
    assert [(row["name"], row["fields"], row["confidence"]) for row in named] == [("PS_RESOURCES", {}, "user")]


def test_the_first_save_creates_the_config_file_which_every_command_then_reads(capsys):
    comment = 'Quotes ", a line\nand \\ survive. [/x] # é'
    names = save_name(load_names(), UserName(0x80002001, None, "SGPR_BYTES", comment, parse_fields("N=31:2")))
    assert names.own(None, 0x80002001).comment == comment
    assert names.own(None, 0x80002001).file == config_file()
    assert main(["get", "demo:unknown", "SGPR_BYTES/N"]) == 0
    assert capsys.readouterr().out == "18\n"


def test_a_given_file_is_created_and_wins_over_the_config_file(tmp_path):
    save_name(load_names(), UserName(0x80002001, "gfx6", "MINE"))
    names = save_name(load_names([tmp_path / "new" / "team.toml"]), UserName(0x80002001, "gfx8.1", "THEIRS"))
    assert names.lookup(find_gpu("stoney"), 0x80002001).name == "THEIRS"
    names = save_name(names, UserName(0x80002001, None, "OURS"))
    assert names.lookup(TAHITI, 0x80002001).name == "OURS"
    assert load_names().lookup(TAHITI, 0x80002001).name == "MINE"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_saving_keeps_comments_and_line_ends(team_file, line_end):
    team_file.write_bytes(SAMPLE.read_bytes().replace(b"\n", line_end.encode()))
    names = save_name(load_names([team_file]), UserName(0x80002004, "gfx6", "HINT"))
    names = save_name(names, UserName(0x80002002, None, "SCALE"))
    assert names.lookup(TAHITI, 0x80002004).fields == ()
    names = forget_name(names, names.own(None, 0x80002000))
    assert sorted(entry.name for entry in names.user) == ["HINT", "PS_RESOURCES", "SCALE"]
    assert comments_in(team_file.read_text()) == comments_in(SAMPLE.read_text())
    assert team_file.read_bytes().count(line_end.encode()) == team_file.read_bytes().count(b"\n")


def test_forgetting_every_name_loses_no_comment(team_file):
    names = save_name(load_names([team_file]), UserName(0x80002003, None, "TAG", "Not # a comment"))
    while names.user:
        names = forget_name(names, names.user[0])
    assert sorted(comments_in(team_file.read_text())) == sorted(comments_in(SAMPLE.read_text()))


def test_a_forgotten_name_can_be_given_again(team_file):
    names = load_names([team_file])
    for key in (0x80002000, 0x80002003):
        for _ in range(2):
            names = save_name(names, UserName(key, None, "AGAIN"))
            assert names.find(None, "AGAIN").key == key
            names = forget_name(names, names.own(None, key))
            assert names.lookup(None, key) is None


def test_changing_the_family_moves_the_name(team_file):
    names = load_names([team_file])
    old = names.own(TAHITI, 0x80002004)
    names = save_name(names, old._replace(family=None, name="HINT"), replacing=old)
    assert {names.lookup(gpu, 0x80002004).name for gpu in (TAHITI, TONGA)} == {"HINT"}


def test_instances_that_save_at_once_lose_nothing(team_file):
    stale = load_names([team_file])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: save_name(stale, UserName(0x80003000 + n, None, f"KEY_{n}")), range(8)))
    assert len(load_names([team_file]).user) == len(stale.user) + 8


@pytest.mark.parametrize("name", ["", "two words", "a/b", "9LIVES", "FACE", "VGPRS_AGAIN", "SI_NUM_VGPRS"])
def test_unusable_and_taken_names_are_refused(team_file, name):
    with pytest.raises(CalviewError, match="name"):
        save_name(load_names([team_file]), UserName(0x80002003, None, name))
    assert team_file.read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("version = 1", "version = 2", "line 2: version is 2"),
        ("version = 1", "", "line 1: version is missing"),
        ('"VGPRS_AGAIN"', '"VGPRS_AGAIN', "line 5: this is not valid TOML"),
        ("comment =", "coment =", "line 6: all.0x80002000.coment is not a key of a name. Did you mean comment?"),
        ("[gfx6.", "[gfx66.", "line 9: gfx66 will not do"),
        ("ENABLE=8", "ENABLE=7", "line 11: .* overlaps"),
        ("A214", "0x1FFFFFFFF", "line 14: .* neither"),
        ("[r700.A214]", "[SI.80002004]", "line 14: .* a second time"),
    ],
)
def test_a_broken_file_is_reported_by_its_line_and_never_overwritten(team_file, old, new, complaint):
    names = load_names([team_file])
    team_file.write_text(broken := SAMPLE.read_text().replace(old, new))
    for attempt in (
        lambda: load_names([team_file]),
        lambda: save_name(names, UserName(0x80002003, None, "TAG")),
        lambda: forget_name(names, names.user[0]),
    ):
        with pytest.raises(CalviewError, match=f"team.toml, {complaint}"):
            attempt()
    assert team_file.read_text() == broken


def test_fields_go_to_text_and_back():
    fields = parse_fields(" ENABLE = 8, COUNT=0:7  TOP=31:30")
    assert [field.mask for field in fields] == [0xFF, 0x100, 0xC0000000]
    assert format_fields(fields) == "COUNT=7:0 ENABLE=8 TOP=31:30"
    assert parse_fields("") == ()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("COUNT", "not a field"), ("N=32", "31 to 0"), ("N=1 n=2", "two fields"), ("=3", "no name"), ("key=1", "key")],
)
def test_bad_fields_say_why(text, complaint):
    with pytest.raises(CalviewError, match=complaint):
        parse_fields(text)


def test_with_no_names_file_no_toml_library_is_loaded():
    script = "import sys, calview; calview.open('demo:hsa'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"tomllib", "tomlkit", "platformdirs", "calview.gpu.user_files"} & set(loaded)
