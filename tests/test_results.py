import pandas as pd
import pytest

from bench import InputError, evaluate, results

RESAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": lambda text: text.replace("psnr", " PSNR", 1),
    "empty rows": lambda text: text + ",,,,,,\n\n",
    "a column of notes": lambda text: text.replace("\n", ",checked\n"),
}


@pytest.fixture
def stored(photos, tmp_path):
    return evaluate("bicubic", photos, out=tmp_path), tmp_path / "scores.csv"


@pytest.mark.parametrize("form", RESAVED)
def test_scores_saved_again_by_a_spreadsheet_read_the_same(stored, form):
    rows, path = stored
    path.write_bytes(RESAVED[form](path.read_text()).encode())
    pd.testing.assert_frame_equal(results.load(path.parent).scores[rows.columns], rows, check_exact=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text.replace(",", ";").replace(".", ","), "column psnr"),
        (lambda text: text.replace(",4,", ",4.5,"), "column scale"),
        (lambda text: text.replace("ssim", "similarity"), "no column ssim"),
        (lambda text: text + text.splitlines()[1], "two rows for bicubic"),
        (lambda text: "", ""),
    ],
)
def test_damaged_scores_are_refused_by_name(stored, change, cause):
    path = stored[1]
    path.write_text(change(path.read_text()))
    with pytest.raises(InputError, match=rf"scores\.csv: {cause}"):
        results.load(path.parent)


def test_a_newer_format_is_refused(stored):
    path = stored[1].with_name("provenance.json")
    path.write_text(path.read_text().replace('"format": 1', '"format": 2'))
    with pytest.raises(InputError, match=r"provenance\.json: format"):
        results.load(path.parent)
