"""The first section of docs/your-model.md, run as it is written."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/your-model.md"


def test_five_commands_lead_from_a_file_to_a_table_and_a_gate(sisr, data_dir, tmp_path, monkeypatch):
    network, commands = re.findall(r"```\w+\n(.*?)```", PAGE.read_text(), re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    Path("net.py").write_text(network)
    assert len(network.splitlines()) <= 20
    assert [sisr(*line.split()[1:])[0] for line in commands.splitlines()] == [0, 0, 0, 0, 1]
    table = Path("report/comparison.tex").read_text()
    assert all(re.search(rf"^{name}\b", table, re.MULTILINE) for name in ("net", "EGAN", "VDSR"))

    # To anybody else the folder is a stranger's, and the code that it names is not run.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    Path("net.py").write_text(f"{network}\nopen('imported', 'w').close()")
    status, _, error = sisr("eval", "net")
    assert (status, "trained elsewhere" in error, Path("imported").exists()) == (2, True, False)
    assert sisr("eval", "net.py:Net", "--weights", "net")[0] == 0
