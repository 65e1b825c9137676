"""The docs, --help, init and completion do what they say."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from conftest import BUILD, PROGRAM, ROOT, diagnostics_table, setting
from scipy import ndimage, optimize, sparse
from scipy.sparse.linalg import spsolve

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

# What a part of a case may take for granted.
SURROUNDINGS = """\
[grid]
x = { cells = 20, range = [0, 1000] }
y = { cells = 20, range = [0, 1000] }
boundary = "reflect"
[fields]
u.initial = 0
c.initial = 0.1
v.initial = 1
vx.initial = 1
vy.initial = 1
[time]
dt = 1
steps = 3
[model]
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.fixture
def shell(halocline, monkeypatch):
    """Runs lines as they are typed, in a folder with the files that the docs speak of."""
    Path("build").symlink_to(Path(PROGRAM).parent)
    monkeypatch.setenv("PATH", f"{Path(PROGRAM).parent}:{os.environ['PATH']}")
    for name in (
        "OMPI_MCA_rmaps_base_oversubscribe",
        "OMPI_ALLOW_RUN_AS_ROOT",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
    ):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
    Path("heat.toml").unlink()
    scan = np.random.default_rng(1).random((6, 20, 30), dtype="f4")
    tifffile.imwrite("scan.tif", scan)
    tifffile.imwrite("psf.tif", scan[0, :3, :3])
    with h5py.File("scan.h5", "w") as file:
        file["scan"] = scan
    Path("gauge.csv").write_text("1\n2\n")
    Path("timings.csv").write_text("ranks,seconds\n1,10\n2,6\n4,4\n")

    def run(lines, program="bash"):
        # The Slurm tests queue jobs, but have no GPUs to ask for.
        lines = re.sub(r"(halocline submit(?!.*--dry-run)(?: convolve| scale)?)", r"\1 --dry-run", lines)
        result = subprocess.run(
            [program, *["-e"] * (program == "bash"), "-c", lines],
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert result.returncode == 0, lines + result.stdout + result.stderr
        return result.stdout

    return run


def check_transcript(shell, transcript):
    """The command after `$` must print the other lines. Three dots stand for anything."""
    command, *shown = transcript.splitlines()
    parts = re.split(r"\.\.\.\n?", "".join(line + "\n" for line in shown))
    printed = shell(command.removeprefix("$ "))
    assert re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S), transcript + printed[-3000:]


def run_cpp(shell, program):
    if not (BUILD / "CMakeCache.txt").exists():
        pytest.skip("the program is not in a build tree")
    Path("mine.cpp").write_text(program)
    compiler = f"'{setting('MPI_CXX_COMPILER')}' {setting('CMAKE_CXX_FLAGS')} -std=c++17"
    shell(f"{compiler} -I'{ROOT}/include' mine.cpp -L'{BUILD}' -lhalocline -Wl,-rpath,'{BUILD}'")
    assert shell("./a.out")


# The commands of the first three build Halocline and run these tests.
@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page.stem not in ("building", "installing", "CONTRIBUTING", "tutorial", "scans")
    ],
    ids=lambda page: page.stem,
)
def test_the_cases_and_commands_of_a_page_run(halocline, shell, page):
    assert any(blocks(page, language) for language in ("toml", "sh", "console", "python", "cpp"))
    shell("halocline init heat; halocline init wave")
    for text in blocks(page, "toml"):
        if "[grid]" not in text:
            is_model = re.match("update|equations", text)
            text = SURROUNDINGS + ("" if is_model else "update = 'u = u + 1'\n") + text
        Path("spread.toml").write_text(text)
        halocline("run", "spread.toml", "-o", "case.out", "--overwrite")
    for lines in blocks(page, "sh"):
        if not lines.startswith("scripts/"):  # those are running now
            shell(lines)
    for transcript in blocks(page, "console"):
        check_transcript(shell, transcript)
    for program in blocks(page, "python"):
        if re.search(r"^(import|from) halocline", program, re.M) and not find_spec("halocline"):
            pytest.skip("the Python package has not been built")
        shell("halocline run heat.toml --overwrite")
        shell(program, sys.executable)
    for program in blocks(page, "cpp"):
        run_cpp(shell, program)


def test_the_architecture_page_lists_the_transforms_in_their_order(halocline):
    each = halocline("check", "ripples.toml", "--emit", "ir", "--after", "each").stdout
    _, *parts = re.split(r"^== after (\S+) ==\n", each, flags=re.M)
    programs = dict(zip(parts[::2], parts[1::2], strict=True))
    section = (ROOT / "docs/architecture.md").read_text().split("### The transforms")[1].split("###")[0]
    assert list(programs) == ["lowering", *re.findall(r"^\| `(\S+)`", section, re.M)]
    assert "closing" in programs["drop-unneeded"] and "closing" not in programs["add-finite-check"]
    final = halocline("check", "ripples.toml", "--emit", "ir").stdout
    assert halocline("check", "ripples.toml", "--emit", "ir", "--after", "join-sources").stdout == final
    assert "--emit ir" in halocline("check", "heat.toml", "--after", "lowering", status=2).stderr


def test_the_commands_of_the_tutorial_print_the_answer_of_fouriers_series(halocline, shell):
    odd = np.arange(1, 99, 2)

    def far_edge(time):
        decay = np.exp(-1.11e-4 * time * (odd * np.pi / 0.2) ** 2)
        return 100 - 80 * np.sum(4 / np.pi / odd * np.sin(odd * np.pi / 2) * decay)

    exact = optimize.brentq(lambda time: far_edge(time) - 60, 1, 60)
    page = ROOT / "docs/tutorial.md"
    assert f"about {exact:.1f} seconds" in page.read_text()
    case = "".join(blocks(page, "toml"))
    Path("plate.toml").write_text(case)
    assert "the largest stable dt is 0.003136" in halocline("check", "plate.toml").stderr
    Path("plate.toml").write_text(case.replace("dt = 0.01", "dt = 0.0025"))
    for lines in blocks(page, "sh"):
        shell(lines)
    assert float(shell(blocks(page, "python")[0], sys.executable)) == pytest.approx(exact, abs=0.02)


def tortuosity_of(is_pore):
    """Along the first axis, by a direct solve. Pores that lead nowhere get a slight leak."""
    number = np.arange(is_pore.size).reshape(is_pore.shape)
    links = sparse.csr_matrix((is_pore.size,) * 2)
    for axis in range(3):
        first, second = (np.delete(number, end, axis).ravel() for end in (-1, 0))
        links += sparse.csr_matrix(
            (1.0 * is_pore.flat[first] * is_pore.flat[second], (first, second)), links.shape
        )
    links += links.T
    inlet, outlet = (2.0 * (is_pore & np.isin(number, number[end])).ravel() for end in (0, -1))
    u = spsolve(sparse.diags(links.sum(1).A1 + inlet + outlet + 1e-14) - links, inlet)
    return is_pore.mean() * is_pore[0].size / len(is_pore) / (inlet @ (1 - u))


def test_the_tutorial_on_scans_gives_scipys_mask_and_its_tortuosity(halocline, shell):
    random = np.random.default_rng(2)
    grains = ndimage.gaussian_filter(random.normal(size=(14, 15, 16)), 1.5)
    volume = np.choose(np.digitize(grains, np.quantile(grains, [0.55, 0.85])), [0, 85, 170]).astype("u1")
    volume[random.random(volume.shape) < 0.03] = 170
    sizes = {"resolution": (2, 2), "metadata": {"axes": "ZYX", "spacing": 0.5, "unit": "um"}}
    tifffile.imwrite("electrode.tiff", volume, imagej=True, **sizes)
    for lines in blocks(ROOT / "docs/scans.md", "sh"):
        shell(lines)
    mask = ndimage.median_filter(volume, 3) > 42
    with tifffile.TiffFile("mask.tif") as file:
        np.testing.assert_array_equal(file.asarray(), mask.astype("u1"), strict=True)
        assert (file.series[0].axes, file.imagej_metadata["spacing"]) == ("ZYX", 0.5)
    for directory, is_pore in (("mask.out", ~mask), ("scan.out", volume == 0)):
        found = diagnostics_table(directory)[-1]
        assert found["tortuosity"] == pytest.approx(tortuosity_of(is_pore), rel=1e-6)


def test_links_and_paths_in_the_docs_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings
            ]
        for name in re.findall(
            r"`((?:src|io|kernels|tests|scripts|packaging|include|bench|jobs)/[\w./-]*)`", page.read_text()
        ):
            assert (ROOT / name).exists(), f"{page.name}: {name}"


def test_every_command_has_examples_that_run(halocline, shell):
    overview = halocline("--help").stdout
    commands = re.findall(r"^  (\w+)  +\w", overview, re.M)
    assert {"init", "run", "plot", "scale", "completion"} <= set(commands)
    shell("halocline init heat")
    for command in [*commands, "scale report", "scale predict", "submit convolve", "submit scale"]:
        examples = halocline(*command.split(), "--help").stdout.split("Examples:\n")[1]
        assert all(f"halocline {command}" in line for line in examples.splitlines())
        shell(examples.replace("--tolerance 1e-9", "--tolerance 1e-9 || test $? = 1"))
    shell("mkdir new; cd new\n" + overview.split("Examples:\n")[1])


def test_init_lists_and_writes_the_examples(halocline):
    examples = sorted((ROOT / "examples").glob("*.toml"))
    listing = halocline("init").stdout.split("\n\n")[0].splitlines()
    assert [line.split()[0] for line in listing] == [path.stem for path in examples]
    mine = Path("heat.toml").read_text()
    assert "--overwrite" in halocline("init", "heat", status=2).stderr
    assert "did you mean 'heat'" in halocline("init", "haet", status=2).stderr
    assert Path("heat.toml").read_text() == mine
    for path in examples:
        halocline("init", path.stem, "--overwrite")
        assert Path(path.name).read_bytes() == path.read_bytes()
        halocline("check", path.name, "--backend", "reference")


def test_version_names_the_libraries(halocline):
    lines = halocline("--version", ranks=2).stdout.splitlines()
    assert re.fullmatch(r"halocline \d+\.\d+\.\d+", lines[0]) and lines.count(lines[0]) == 1
    assert {"mpi", "hdf5", "libtiff", "libpng"} <= {
        line.split()[0] for line in lines if re.search(r"\d\.\d", line)
    }


COMPLETIONS = {
    "pl": ["plot"],
    "run a.toml --res": ["--resume"],
    "run a.toml --backend c": ["cpu", "cuda"],
    "scale predict --ban": ["--bandwidth"],
    "scale rep": ["report"],
    "init gr": ["gray_scott"],
}


def test_bash_completes(shell):
    for line, words in (COMPLETIONS | {"run he": [], "plot a -o ": []}).items():
        typed = " ".join(f"'{word}'" for word in line.split(" "))
        found = shell(
            f"source '{ROOT}/packaging/completion/halocline.bash'; COMP_WORDS=(halocline {typed})\n"
            f'COMP_CWORD={line.count(" ") + 1}; _halocline || true; echo "${{COMPREPLY[@]}}"'
        )
        assert sorted(found.split()) == words
    shell("halocline completion bash | shellcheck -" if shutil.which("shellcheck") else "true")


@pytest.mark.skipif(not shutil.which("fish"), reason="there is no fish")
def test_fish_completes(shell):
    for line, words in COMPLETIONS.items():
        found = shell(
            f"source '{ROOT}/packaging/completion/halocline.fish'; complete -C 'halocline {line}'", "fish"
        )
        assert set(words) <= {line.split("\t")[0] for line in found.splitlines()}


@pytest.mark.skipif(not shutil.which("zsh"), reason="there is no zsh")
def test_zsh_completes(shell):
    Path("case.toml").touch()
    # Completion needs a terminal. There the command only prints its last word.
    script = r"""zmodload zsh/zpty; zpty z 'ZDOTDIR=. zsh -f -i'
        zpty -w z 'autoload compinit; compinit -u; source <(halocline completion zsh)'
        zpty -w z 'halocline() { print "<$@[-1]>" $((6 * 7))done }'"""
    single = {line: words for line, words in COMPLETIONS.items() if len(words) == 1} | {
        "run ca": ["case.toml"]
    }
    for line in single:
        script += f"\nzpty -w z 'halocline {line}\t'; zpty -r -m z seen '*42done*'; print -r -- $seen"
    assert re.findall(r"<(\S*)> 42done", shell(script, "zsh")) == [words[0] for words in single.values()]
