"""The command."""

import json
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pygsp  # noqa: F401  (its log goes to the stderr of its import, which must not be a test's)
import pytest
from numpy.testing import assert_allclose

import kforest as kf
from kforest import cli


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nx.write_weighted_edgelist(nx.karate_club_graph(), "karate.csv", delimiter=",")
    (tmp_path / "arcs.csv").write_text("from,to,age,trust\na,b,7,1\nb,a,8,2\nc,d,9,4\n")


@pytest.fixture
def run(capsys):
    def run(line):
        try:
            status = cli.main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def facts(run):
    def facts(line):
        status, out, err = run(f"{line} --json")
        assert (status, err) == (0, "")
        return json.loads(out)

    return facts


@pytest.mark.parametrize(
    ("flags", "spectrum"),
    [
        ("", nx.laplacian_spectrum),
        ("--unweighted", lambda graph: nx.laplacian_spectrum(graph, weight=None)),
        ("--laplacian normalized", nx.normalized_laplacian_spectrum),
    ],
)
def test_json_holds_the_cdf(facts, flags, spectrum):
    found = facts(f"karate.csv {flags}")
    assert (found["n_nodes"], found["n_edges"], found["n_components"]) == (34, 78, 1)
    assert found["total_weight"] == (78 if flags == "--unweighted" else 231)
    eigenvalues = spectrum(nx.karate_club_graph())
    assert_allclose(found["cdf"], [np.mean(eigenvalues <= t + 1e-12) for t in found["t"]])


def test_weight_and_symmetrize(facts):
    found = facts("arcs.csv --weight trust --symmetrize max")
    assert (found["total_weight"], found["n_components"]) == (6, 2)


@pytest.mark.parametrize(
    ("content", "advice", "flags", "expected"),
    [
        ("1700000000 a b 2\n1700000020 b c 3\n", "--ends A,B", "--ends 2,3 --weight 4", (3, 2, 5)),
        ("t,i,j,k\n1,a,b,x\n2,b,c,x\n", "--ends A,B", "--ends i,3 --unweighted", (3, 2, 2)),
        ("a b 1000000000\n", "--unweighted, .* --weight 3", "--weight 3", (2, 1, 1e9)),
        ("pre,post\na,b\n", "--header, .* --no-header", "--header", (2, 1, 1)),
        ("pre,post\na,b\n", "--header, .* --no-header", "--no-header", (4, 2, 2)),
        ("user,item\n1,1\n1,2\n", "--bipartite", "--bipartite", (3, 2, 2)),
    ],
)
def test_a_refusal_names_the_flags_that_settle_it(
    run, facts, tmp_path, content, advice, flags, expected
):
    (tmp_path / "g.txt").write_text(content)
    assert re.search(advice, run("g.txt")[2])
    found = facts(f"g.txt {flags}")
    assert (found["n_nodes"], found["n_edges"], found["total_weight"]) == expected


def test_the_seed_repeats_a_run_on_a_random_graph_of_pygsp(facts):
    assert facts("pygsp:Sensor --seed 1")["t"] == facts("pygsp:Sensor --seed 1")["t"]


def test_the_reported_seed_repeats_a_run_on_any_number_of_threads(facts):
    line = "karate.csv --method loops --effort 0.5"
    first = facts(line)
    assert facts(f"{line} --seed {first['seed']} --jobs 1")["cdf"] == first["cdf"]
    assert facts(f"{line} --seed {first['seed'] + 1}")["cdf"] != first["cdf"]


def test_the_summary_sets_the_estimate_beside_the_exact_cdf(run, facts):
    line = "karate.csv --method loops --seed 0 --exact"
    found, (status, out, _) = facts(line), run(line)
    assert found["max_cdf_error"] == np.abs(np.subtract(found["cdf"], found["exact_cdf"])).max() > 0
    assert status == 0
    assert f"{found['max_cdf_error']:.4f} at most" in out
    table = np.loadtxt(out.partition("exact      error\n")[2].splitlines())
    assert_allclose(np.abs(table[:, 1] - table[:, 4]), table[:, 5], atol=2e-4)


def test_outputs_hold_what_is_printed(facts):
    found = facts("karate.csv --method loops --output spectrum.npz")
    assert kf.load_spectrum("spectrum.npz").cdf(found["t"]).tolist() == found["cdf"]
    found = facts("karate.csv --exact --output cdf.CSV")
    table = np.genfromtxt("cdf.CSV", delimiter=",", names=True)
    for name in "t", "cdf", "cdf_lower", "cdf_upper", "exact_cdf":
        assert table[name].tolist() == found[name]


def test_a_plot_of_one_node_whose_file_name_is_not_mathematics(run, tmp_path):
    (tmp_path / "$x^${a}.txt").write_text("1 1\n")
    assert run("$x^${a}.txt --exact --plot cdf.svg")[0] == 0
    assert "$x^${a}.txt" in (tmp_path / "cdf.svg").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "SOURCE"),
        ("absent.txt", "absent.txt: No such file"),
        (".", "directory"),
        ("arcs.csv", "--weight NAME, or none with --unweighted"),
        ("arcs.csv --weight trust", "--symmetrize sum"),
        ("karate.csv --weight a --unweighted", "not allowed"),
        ("arcs.csv --ends from", "two columns"),
        ("arcs.csv --ends 0,1", "no column '0'"),
        ("pygsp:Ring --bipartite", "bipartite does not apply"),
        ("karate.csv --method magic", "magic"),
        ("karate.csv --effort nan", "--effort"),
        ("karate.csv --seed -1", "--seed"),
        ("karate.csv --jobs 0", "--jobs"),
        ("karate.csv --output karate.csv", "overwrite the graph"),
        # These come before the graph is looked for.
        ("absent.txt --output nowhere/out.csv", "nowhere/out.csv"),
        ("absent.txt --plot nowhere/out.png", "nowhere/out.png"),
        ("absent.txt --output out.txt", ".npz, .csv"),
        ("absent.txt --plot out.doc", ".png"),
    ],
)
def test_a_mistake_gives_one_message(run, line, message):
    status, out, err = run(line)
    assert status in (1, 2)
    first, *preview = err.splitlines()
    assert out == ""
    assert message in first
    assert all(line.startswith(("  header", "  row")) for line in preview)


def test_ctrl_c_leaves_the_old_output_and_nothing_else(run, tmp_path, monkeypatch):
    def interrupted(*args, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(cli, "estimate_spectrum", interrupted)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("karate.csv --output arcs.csv --plot new.png") == (130, "", "kforest: interrupted\n")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_version(run):
    assert run("--version") == (0, f"kforest {kf.__version__}\n", "")


def test_as_a_program_it_prints_the_json_alone():
    command = [sys.executable, "-m", "kforest", "pygsp:Ring", "--json"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert found["n_nodes"] == found["n_edges"] == 64


def test_the_summary_says_what_was_used_and_bounds_both_ends(run, facts):
    nx.write_edgelist(nx.path_graph(3000), "path.txt", data=False)
    found, ends = facts("path.txt --seed 0"), 4 * np.sin(np.pi * np.array([1, 2999]) / 6000) ** 2
    assert found["measurements"] == "exact counts"
    for (value, lower, upper), truth in zip(
        (found["least_positive"], found["largest"]), ends, strict=True
    ):
        assert (
            0.999 * truth < lower <= min(value, truth) <= max(value, truth) <= upper < 1.001 * truth
        )
    assert "used      exact counts" in str(run("path.txt --seed 0"))
    assert "not resolved" not in str(run("path.txt --seed 0"))
    assert "not resolved" in str(run("path.txt --seed 0 --method loops --effort 0.01"))


def test_matrix_reads_signs_a_diagonal_and_masses(run, facts, tmp_path):
    (tmp_path / "signed.csv").write_text("from,to,weight\na,b,-2\na,a,-3\n")
    found = facts("signed.csv --matrix --exact")
    assert_allclose([found["least"], found["largest"]], [[-4] * 3, [1] * 3])
    assert (found["laplacian"], found["cdf"][0], found["cdf"][-1]) == (None, 0.5, 1)
    (tmp_path / "mass.txt").write_text("2\n2\n")
    status, out, _ = run("signed.csv --matrix --mass mass.txt --plot s.png --output s.npz")
    assert (status, "least     -2\n" in out) == (0, True)
    assert_allclose(kf.load_spectrum("s.npz").eigenvalues(), [-2, 0.5])
    assert "(--matrix takes a signed matrix" in run("signed.csv")[2]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--matrix --laplacian normalized", 2, "not allowed with"),
        ("--mass arcs.csv", 2, "needs --matrix"),
        ("--matrix --mass arcs.csv", 1, "arcs.csv: expected one mass"),
        ("--matrix --mass arcs.csv --output arcs.csv", 1, "overwrite the masses"),
    ],
)
def test_options_that_do_not_go_with_matrix(run, options, status, words):
    found, _, err = run(f"karate.csv {options}")
    assert (found, words in err) == (status, True)


@pytest.mark.parametrize("offset", [1e6, -1e8])
@pytest.mark.parametrize("n", [30, 1500])
def test_a_diagonal_offset_leaves_the_eigenvalues_apart(run, n, offset):
    rows = [f"{x},{x},{offset}\n" for x in range(n)] + [f"{x},{x + 1},1\n" for x in range(n - 1)]
    with open("chain.csv", "w") as file:
        file.writelines(["from,to,weight\n", *rows])
    head, _, table = run("chain.csv --matrix --seed 0")[1].partition("95% upper\n")
    truth = 2 * np.cos(np.pi * np.arange(n, 0, -1) / (n + 1))
    ends = np.array(re.findall(r"(?:least|largest) +(\S+)", head), dtype=float)
    assert_allclose(ends - offset, truth[[0, -1]], atol=0.01)
    t, cdf = np.loadtxt(table.splitlines(), usecols=(0, 1)).T
    assert np.all(np.diff(t) > 0)
    assert_allclose(t - offset, truth[np.round(n * cdf).astype(int) - 1], atol=0.02)


def test_a_cluster_far_from_an_outlier_is_printed_with_enough_digits(run, tmp_path):
    entries = [1, *(1e6 + np.arange(99))]
    rows = "".join(f"{x},{x},{entry}\n" for x, entry in enumerate(entries))
    (tmp_path / "diagonal.csv").write_text(f"from,to,weight\n{rows}")
    table = run("diagonal.csv --matrix")[1].partition("95% upper\n")[2]
    t, cdf = np.loadtxt(table.splitlines(), usecols=(0, 1)).T
    assert_allclose(t, np.take(entries, np.round(100 * cdf).astype(int) - 1), atol=0.01)
