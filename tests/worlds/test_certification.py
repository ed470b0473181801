import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evalxrl
from evalxrl.harness.certification.certificate import stored
from evalxrl.harness.certification.criteria import certify
from evalxrl.worlds.catalogue import PRIVATE_FOLDERS, get_malfunction, malfunctions


@pytest.fixture
def private(tmp_path, monkeypatch):
    """A private copy of a malfunction, with one text replaced in its files."""

    def make(old="", new=""):
        folder = tmp_path / "treasure-grid" / "copy"
        shutil.copytree(get_malfunction("treasure-grid/imbalance").folder, folder)
        (folder / "certificate.json").unlink()
        for path in folder.iterdir():
            path.write_text(path.read_text().replace(old, new))
        monkeypatch.setenv(PRIVATE_FOLDERS, str(tmp_path))
        return get_malfunction("treasure-grid/copy")

    return make


@pytest.mark.parametrize("malfunction", malfunctions().values(), ids=list(malfunctions()))
def test_the_certificate_is_current(malfunction):
    certificate = stored(malfunction)
    assert certificate, f"Run: evalxrl certify {malfunction.id}"
    assert certificate.passed


@pytest.mark.long
def test_certifying_again_agrees_and_an_edit_makes_it_stale(private, cli):
    malfunction = private()
    (result,) = json.loads(cli("certify", malfunction.id, "--json").stdout)
    original = stored(get_malfunction("treasure-grid/imbalance"))
    assert result["passed"]
    assert result["clean"] == pytest.approx(original.clean, abs=1)
    assert result["broken"] == pytest.approx(original.broken, abs=1)
    assert stored(malfunction)
    alternative = malfunction.folder / "alternative.diff"
    alternative.write_text(alternative.read_text().replace("6 *", "7 *"))
    assert stored(malfunction) is None


@pytest.mark.long
def test_one_harmless_variant_fails_it(private, cli):
    result = cli("certify", private("value = 1.2", "value = 10.5").id)
    assert result.returncode == 1
    assert "times the seed noise" in result.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6 *", "1 *", "alternative repair scores 0.0"),
        ("= $value\n", "= $value  # bug\n", "by the word 'bug'"),
        ("= $value\n", "= np.float64(1) / 0\n", "divide by zero"),
    ],
)
def test_each_criterion_can_fail(private, old, new, message):
    certificate = certify(private(old, new))
    assert not certificate.passed
    assert message in " ".join(certificate.failures)


STALE = """
from evalxrl.harness.certification.certificate import stored
from evalxrl.worlds.catalogue import get_malfunction
print(*(not stored(get_malfunction(n)) for n in ("ramp-meter/speed-only", "cartpole/tilted-frame")))
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("worlds/scaffold/canvas.py", "scale: int = 32", "scale: int = 16", "False False"),
        (
            "learners/ppo.py",
            "\nclass Config:",
            '\nclass Config:  # New.\n    """Too."""',
            "False False",
        ),
        ("worlds/deployment.py", "stop at their limits", "saturate", "False False"),
        ("learners/ppo.py", "clip: float = 0.2", "clip: float = 0.1", "False True"),
        ("worlds/ramp_meter/objective.py", "return ", "return 1 + ", "True False"),
        ("worlds/deployment.py", "performance +=", "performance -=", "True True"),
        ("core/world.py", "self.episodes.mean()", "self.episodes.max()", "True True"),
    ],
)
def test_a_certificate_follows_behaviour(tmp_path, file, old, new, stale):
    package = shutil.copytree(Path(evalxrl.__file__).parent, tmp_path / "evalxrl")
    text = (package / file).read_text("utf-8")
    assert old in text
    (package / file).write_text(text.replace(old, new), "utf-8")
    found = subprocess.check_output([sys.executable, "-c", STALE], cwd=tmp_path, text=True)
    assert found.strip() == stale
