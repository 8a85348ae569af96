import io
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import color, data, metrics

from bench import results, scoring
from bench.cli import run
from bench.protocol import CLASSIC, PROTOCOLS
from tests import peers

HR = data.astronaut()[40:130, 180:283]


def save(name, pixels):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(np.round(pixels).astype(np.uint8)).save(name)


def noisy(pixels, seed=0):
    return (pixels + np.random.default_rng(seed).normal(0, 4, pixels.shape)).clip(0, 255).round()


def luma(rgb):
    return color.rgb2ycbcr(rgb / 255)[..., 0]


def psnr(hr, sr):
    return metrics.peak_signal_noise_ratio(hr[4:84, 4:96] / 1, sr[4:84, 4:96] / 1, data_range=255)


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a", "b"]):
        save(f"hr/{name}_GT.png", HR)
        save(f"mine/{name}x4_Net.png", noisy(HR, seed)[:88, :100])


@pytest.fixture
def score(capsys):
    def command(*arguments, status=0):
        assert run(["score", *arguments, "--scale", "4"]) == status
        return capsys.readouterr()

    return command


@pytest.fixture
def rows(score):
    return lambda *arguments: pd.read_csv(io.StringIO(score(*arguments, "--format", "csv").out))


def test_each_protocol_against_scikit_image(rows):
    found = rows("mine", "hr", "--protocol", "all").query("image == 'a_GT'").set_index("protocol")
    sr = noisy(HR)
    exact, rounded = psnr(luma(HR), luma(sr)), psnr(luma(HR).round(), luma(sr).round())
    wanted = {
        "classic": rounded,
        "huang2015": rounded,
        "basicsr": exact,
        "lapsrn": exact,
        "rgb": psnr(HR, sr),
    }
    assert found.psnr.to_dict() == pytest.approx(wanted, abs=1e-3)
    assert set(found.method) == {"mine"}


def test_against_basicsr(rows):
    found = rows("mine/ax4_Net.png", "hr/a_GT.png", "--protocol", "basicsr").iloc[0]
    pair = (noisy(HR)[:88, :100, ::-1], HR[:88, :100, ::-1])
    assert found.psnr == pytest.approx(peers.calculate_psnr(*pair, 4, test_y_channel=True), abs=1e-4)
    assert found.ssim == pytest.approx(peers.calculate_ssim(*pair, 4, test_y_channel=True), abs=1e-6)


def test_all_protocols_decode_once_and_get_a_folder_each(score, rows, monkeypatch):
    read, decode = [], scoring.read_picture
    monkeypatch.setattr(scoring, "read_picture", lambda path: read.append(path) or decode(path))
    table = score("mine", "hr", "--protocol", "all", "--out", "out").out
    assert len(read) == len(set(read)) == 4
    assert table.count("| Protocol") == 1
    assert "classic and huang2015 differ only in how the LR picture was made" in table
    for name in PROTOCOLS:
        stored = results.load(Path("out", name))
        assert stored.provenance.protocol == name
        assert list(stored.scores.psnr) == pytest.approx(list(rows("mine", "hr", "--protocol", name).psnr))


def test_an_rgb_output_for_a_grey_picture(rows):
    grey = HR[..., 1]
    sr = noisy(np.dstack([grey] * 3))
    save("grey.png", grey)
    save("sr.png", sr)
    found = rows("sr.png", "grey.png", "--protocol", "all").set_index("protocol").psnr
    assert found["classic"] == pytest.approx(psnr(grey, (sr @ [0.299, 0.587, 0.114]).round()), abs=0.01)
    assert found["basicsr"] == pytest.approx(psnr(luma(np.dstack([grey] * 3)), luma(sr)))


def test_one_channel_for_a_colour_picture(score, rows):
    save("y.png", noisy(luma(HR)))
    assert rows("y.png", "hr/a_GT.png").psnr[0] == pytest.approx(
        psnr(luma(HR).round(), noisy(luma(HR))), 1e-4
    )
    assert "holds Y alone" in score("y.png", "hr/a_GT.png", "--protocol", "basicsr", status=2).err
    assert "studio-range Y" in score("hr/a_GT.png", "y.png", status=2).err
    save("grey.png", noisy(HR @ [0.299, 0.587, 0.114]))
    assert "full-range grey" in score("grey.png", "hr/a_GT.png", status=2).err
    save("yyy.png", np.dstack([luma(HR)] * 3))
    assert "has no colour" in score("yyy.png", "hr/a_GT.png").err


def test_a_grey_output_for_a_grey_picture_stored_as_rgb(rows):
    hr, sr = np.dstack([HR[..., 1]] * 3), noisy(HR[..., 1])
    save("hr.png", hr)
    save("sr.png", sr)
    found = rows("sr.png", "hr.png", "--protocol", "basicsr").psnr[0]
    assert found == pytest.approx(psnr(luma(hr), luma(np.dstack([sr] * 3))))


def test_identical_pictures_are_flagged_and_left_out(score, rows):
    save("mine/bx4_Net.png", HR)
    printed = score("mine", "hr", "--protocol", "all")
    assert printed.err.count("bx4_Net.png: identical") == 1
    assert "Mean over 1 of 2" in printed.out
    assert f" {rows('mine', 'hr').psnr[0]:.2f}" in printed.out


def test_names(rows):
    Path("mine").rename("EGAN")
    assert rows("EGAN", "hr").method[0] == "EGAN (own)"
    assert rows("EGAN", "hr", "--name", "=1+1").method[0] == "'=1+1"


def test_a_named_set(rows):
    for name in ("astronaut", "camera", "chelsea", "coffee", "rocket"):
        save(f"theirs/{name}_x4.bmp", getattr(data, name)() ^ 1)
    found = rows("theirs", "Samples", "--protocol", "rgb", "--metric", "psnr")
    assert set(found.dataset) == {"samples"}
    assert list(found.psnr) == pytest.approx([20 * np.log10(255)] * 5, abs=0.1)


def test_faults_come_before_any_decoding(score, monkeypatch):
    monkeypatch.delattr(scoring, "read_picture")
    save("mine/bx4_Net.png", HR[:80])
    assert "bx4_Net.png (103x80" in score("mine", "hr", "--out", "out", status=2).err
    assert "give two files" in score("mine", "hr/a_GT.png", status=2).err
    assert "give two files" in score("mine/ax4_Net.png", "hr", status=2).err
    assert "no such file" in score("absent", "hr", status=2).err
    assert not Path("out").exists()


def test_a_run_resumes_but_not_with_a_changed_output(score, rows):
    save("hr/c_GT.png", HR)
    save("mine/c.png", noisy(HR))
    Path("mine/c.png").write_bytes(Path("mine/c.png").read_bytes()[:999])
    assert "c.png" in score("mine", "hr", "--out", "out", status=2).err
    for name in ("c", "ax4_Net"):
        save(f"mine/{name}.png", noisy(HR, 7))
    assert "1 of 3" in score("mine", "hr", "--out", "out").err
    assert list(results.load(Path("out")).scores.psnr) == pytest.approx(list(rows("mine", "hr").psnr))


def test_torch_is_not_imported():
    arguments = ["score", "mine", "hr", "--scale", "4", "--out", "out"]
    code = f"import sys, bench.cli; sys.exit(bench.cli.run({arguments}) or 'torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_pictures_are_not_held():
    save("x.bmp", HR)
    save("y.bmp", noisy(HR))

    def peak(count):
        for folder, file in ((f"hr{count}", "x.bmp"), (f"sr{count}", "y.bmp")):
            Path(folder).mkdir()
            for number in range(count):
                Path(folder, f"{number}.bmp").hardlink_to(file)
        tracemalloc.start()
        scoring.score(Path(f"sr{count}"), f"hr{count}", 4, [CLASSIC], ["psnr"])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "MAX_THREADS", 1)
        few, many = peak(10), peak(100)
    assert many - few < 90 * HR.nbytes / 8
