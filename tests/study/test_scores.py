import pytest

from evalxrl.core.errors import InputError
from evalxrl.study.scores import Score, read_scores, write_scores

HEADER = "malfunction,family,arm,repeat,raw,score\n"


def test_scores_survive_the_file(tmp_path):
    scores = [
        Score("=SUM(A1)", "reward", "none", 0, -0.1 / 3, "a:b", "open", "ok", True, 0.2, "1", 3),
        Score("w/m", "", "a+b", 1, None, status="missing", error='-1, then "2"'),
    ]
    write_scores(path := tmp_path / "scores.csv", scores)
    header, first, _ = path.read_text().splitlines()
    assert header.startswith("malfunction,family,arm,repeat,raw,score,coder,access,")
    assert first.startswith("'=SUM(A1),reward,none,0,-0.03333333333333333,0.0,")
    assert read_scores(path) == scores


def test_five_columns_typed_into_a_spreadsheet(tmp_path):
    text = "Malfunction;Family;Arm;Repeat;Raw\nw/m;reward;None;1,0;1,25\nW/m;Reward;A;1;\n"
    (path := tmp_path / "scores.csv").write_text(text)
    first, second = read_scores(path)
    assert (first, first.score) == (Score("w/m", "reward", "none", 1, 1.25), 1)
    assert second == Score("w/m", "reward", "A", 1, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "no trials"),
        ("m,f,a,0,1\nm,f,a,0,0\n", "lines 2 and 3 are the same trial"),
        ("m,f,a,0.5,1\n", "line 2: repeat is '0.5'"),
        ("m,f,,0,1\n", "line 2: arm is ''"),
        ("m,f,a,0,,0.4\n", "the row has a score"),
        ("m,f,a,0,1e200\n", "line 2: raw is '1e200'"),
    ],
)
def test_bad_scores_name_the_line(tmp_path, rows, message):
    (path := tmp_path / "scores.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=message):
        read_scores(path)


def test_a_version_saved_as_a_float_is_the_same_version(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("malfunction,family,arm,repeat,raw,version\nm,f,a,0,1,1\nm,f,a,1,1,1.0\n")
    assert {score.version for score in read_scores(path)} == {"1"}
