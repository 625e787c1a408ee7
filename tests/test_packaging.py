"""What users install, run outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def files(package):
    found = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
    return {path for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_the_whole_package_and_parses(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
    (wheel,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    subprocess.run([*pip, "install", "--no-deps", "--no-compile", "-t", site, wheel], check=True)
    assert files(site / "semgraft") == files(ROOT / "src" / "semgraft") >= {Path("py.typed")}
    assert list(site.glob("*.dist-info/licenses/LICENSE"))
    assert sum(path.stat().st_size for path in site.glob("semgraft/models/en-*/*")) < 40e6
    script = (
        "import semgraft as s; text = 'A cat slept.'\n"
        "print(s.__file__, [s.parse(text, name).nodes[2].label for name in ('en-ud', 'en-eds')])\n"
        "print(s.parse(text, 'slog').to('varfree'))"
    )
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    shown = subprocess.check_output([sys.executable, "-c", script], **outside)
    assert shown.startswith(str(site))
    assert shown.endswith("['slept', '_sleep_v_1']\nsleep ( agent = cat )\n")


def test_bash_completes_flags(cli, tmp_path):
    (tmp_path / "script").write_text(cli("completion", "bash").out)
    typed = "COMP_WORDS=(semgraft parse --dec); COMP_CWORD=2; COMP_LINE='semgraft parse --dec'"
    command = f"source ./script; {typed}; _semgraft; echo $COMPREPLY"
    assert subprocess.check_output(["bash", "-c", command], cwd=tmp_path).strip() == b"--decoder"
