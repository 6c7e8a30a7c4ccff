"""What the manual names exists, and what exists is in the manual or the help."""

import re
import tomllib
from functools import cache

import pytest

from hashroot.settings import Settings
from tests.manual import PAGES, blocks, inline, tokens
from tests.support import CHECKOUT, surface

# Options that are named without their command, and are not Hashroot's.
FOREIGN_OPTIONS = {"--preferred-chain", "--required-profile", "--scale"}
FOREIGN_OPTIONS |= {"--auto-compaction-retention", "--client-cert-auth", "--cacert", "--userpass"}
# Those of the build, and the example of a general rule.
OTHER_VARIABLES = {"HASHROOT_BUILD_CACHE"}
C_HEADERS = "".join(each.read_text() for each in (CHECKOUT / "core/include").iterdir())
C_NAMES = set(re.findall(r"\bHASHROOT_\w+", C_HEADERS))


def spans(page):
    return [each.content for each in inline(page, "code_inline")]


def code(page):
    scripts = (each.content.replace("\\\n", " ") for each in blocks(page, "sh", "console"))
    lines = (line.partition(" #")[0] for script in scripts for line in script.splitlines())
    return [*spans(page), *lines]


def calls(page):
    """Each use of the command, also a short one like `key recover --index N`."""
    groups = {words.split()[1] for words in surface.commands() if words.count(" ") == 2}
    for text in code(page):
        if re.match(rf"({'|'.join(groups)}) [a-z]", text) and text in spans(page):
            yield text.split()
        for call in re.findall(r"(?:^|[ (]|bin/)hashroot ([^|;>)]*)", text):
            yield re.sub("'[^']*'", "", call).split()


def faults_of(words):
    name = "hashroot"
    while words and hasattr(surface.commands()[name], "commands") and words[0][0].islower():
        name += f" {words.pop(0)}"
        if name not in surface.commands():
            return [name]
    known = {"--help", *surface.options(surface.commands()[name])}
    if "COMMAND" in words:
        return []
    return [f"{name} {word}" for word in words if word.startswith("--") and word not in known]


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_and_options_exist(page):
    assert [fault for words in calls(page) for fault in faults_of(words)] == []
    anywhere = {name for each in surface.commands().values() for name in surface.options(each)}
    alone = {match[0] for text in spans(page) if (match := re.match(r"--[a-z][a-z-]+", text))}
    benchmarks = "".join(path.read_text() for path in CHECKOUT.glob("bench/*/__main__.py"))
    assert {x for x in alone - anywhere - FOREIGN_OPTIONS if f'"{x}"' not in benchmarks} == set()


@cache
def routes():
    found = [(m.upper(), path) for path, each in surface.openapi()["paths"].items() for m in each]
    return found + [(None, path) for path in surface.other_paths()]


def is_route(method, path):
    """Also the beginning of one, such as /api/v1 or /trust/."""
    return any(
        (method is None or known_method in (method, None))
        and (
            re.fullmatch(re.sub(r"\\\{.*?\\\}", "[^/]+", re.escape(known)), path)
            or (method is None and known.startswith(path.rstrip("/") + "/"))
        )
        for known_method, known in routes()
    )


@pytest.mark.parametrize("page", PAGES)
def test_its_routes_exist(page):
    tops = "|".join({path.split("/")[1] for _, path in routes()} - {""})
    pattern = rf"(?:^|(GET|POST|PUT|DELETE) |:\d+|>)(/(?:{tops})\b[\w/{{}}.-]*)"
    named = [match.groups() for text in code(page) for match in re.finditer(pattern, text)]
    assert [each for each in named if not is_route(*each)] == []


@pytest.mark.parametrize("page", PAGES)
def test_its_variables_and_make_targets_exist(page):
    text = "\n".join(code(page))
    variables = set(re.findall(r"(?<!-D)\bHASHROOT_[A-Z0-9_]*[A-Z0-9]", text))
    assert variables <= surface.variables() | OTHER_VARIABLES | C_NAMES
    targets = re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"\bmake ([a-z][a-z-]*)", text)) <= set(targets)


def documented_settings(page, prefix=""):
    """The names in the first column of the tables that are headed Setting."""
    wanted, stream = False, tokens(page)
    for position, token in enumerate(stream):
        if token.type == "tr_open":
            cell = stream[position + 2]
            if stream[position + 1].type == "th_open":
                wanted = cell.content == "Setting"
            elif wanted:
                yield from (prefix + name for name in re.findall(r"`(\w+)`", cell.content))


def test_the_settings_are_those_documented():
    documented = {*documented_settings("docs/settings.md")}
    documented |= {*documented_settings("docs/acme.md", "acme.")}
    documented |= {*documented_settings("docs/inventory.md", "digest.")}
    for table in ("est", "cmp", "retention"):
        documented |= {*documented_settings(f"docs/{table}.md", f"{table}.")}
    assert documented == set(surface.settings()) - {"dir"}
    of_settings = {f"HASHROOT_{name.upper().replace('.', '__')}" for name in documented}
    named = " ".join(spans("docs/settings.md") + spans("docs/enrollment.md"))
    assert surface.variables() - of_settings <= set(re.findall(r"\w+", named))


def test_the_example_settings_are_valid():
    (example,) = blocks("docs/settings.md", "toml")
    assert Settings(**tomllib.loads(example.content)).acme.resolver


def test_the_list_of_commands_is_complete():
    listed, group = set(), "hashroot"
    for text in spans("docs/commands.md"):
        group = f"hashroot {text.split()[0]}" if " " in text else group
        listed |= {f"hashroot {text}", f"{group} {text}"}
    runnable = {name for name, each in surface.commands().items() if not hasattr(each, "commands")}
    assert runnable - listed == set()


def test_every_command_and_option_has_help():
    silent = [name for name, each in surface.commands().items() if not each.help]
    for name, command in surface.commands().items():
        silent += [f"{name} {p.name}" for p in command.params if not (p.help or p.hidden)]
    assert silent == []
