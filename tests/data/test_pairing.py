import random

import pytest
from PIL import Image

from bench.data.datasets import open_dataset
from bench.data.pairing import pair
from bench.errors import InputError
from bench.imaging.io import list_pictures


@pytest.fixture
def paired(tmp_path):
    """Each side is a list of stems, or a mapping of stems to sizes."""

    def run(hr, sr, scale=4, **options):
        for folder, names in (("hr", hr), ("sr", sr)):
            (tmp_path / folder).mkdir(exist_ok=True)
            for name in names:
                size = names[name] if isinstance(names, dict) else (16, 16)
                Image.new("L", size).save(tmp_path / folder / f"{name}.png")
        found = pair(list_pictures(tmp_path / "sr"), open_dataset(tmp_path / "hr").files, scale, **options)
        return {name: path.stem for name, path in found.items()}

    return run


@pytest.mark.parametrize("hr", ["baby", "baby_GT", "BABY-hr", "GT_baby", "baby_HR_x4"])
@pytest.mark.parametrize(
    "sr",
    ["baby", "baby_GT", "babyx4", "baby_x4_SR", "Babyx4_SwinIR", "baby_RCAN_x4", "SR_baby", "baby_pix2pix"],
)
def test_decorations(paired, hr, sr):
    assert paired([hr], [sr]) == {hr: sr}


@pytest.mark.parametrize(
    "wanted",
    [
        {"img1": "img1x4", "img10": "img10x4", "img1_0": "img1_0x4"},
        {"man": "man_x4", "woman": "woman_x4", "old_man": "old_man_x4", "man_old": "man_old_x4"},
        {"2": "2_net_10", "10": "10_net_10", "4": "4_net_10"},
        {"img001": "img_001_SRF_4_A+", "img002": "IMG-002"},
        {"img_001_SRF_4_HR": "img001x4", "0801x4": "0801_SR"},
        {"fox2": "fox2_SR", "box": "boxx4", "a_x2": "a_x2_out"},
        {"baby": "baby_SR", "baby_GT": "baby_GT_SR"},
        {"a-b": "a-b_SR", "a_b": "a_b_SR"},
        {"caf\u00e9 写真 (1)": "cafe\u0301 写真 (1)_x4", "v1.2": "v1.2_64x64", "()": "()"},
    ],
)
def test_the_longest_name_that_fits_wins(paired, wanted):
    assert paired(list(wanted), list(wanted.values())) == wanted


@pytest.mark.parametrize("seed", range(5))
def test_numbered_pictures_whatever_their_order(paired, seed):
    draw = random.Random(seed)
    forms = ["{}", "{}x4", "{}_x4_SR", "out_{}", "{}_net_3"]
    wanted = {f"p{n}": draw.choice(forms).format(f"p{n}") for n in draw.sample(range(130), 40)}
    assert paired(list(wanted), list(wanted.values())) == wanted


def test_one_error_lists_every_fault(paired):
    hr = dict.fromkeys(["img1", "twice", "small", "cat", "dog"], (18, 18))
    sr = dict.fromkeys(["img10", "twice_a", "twice_b", "sr_cat_dog"], (16, 16)) | {"small": (17, 18)}
    with pytest.raises(InputError) as caught:
        paired(hr, sr)
    faults = dict(part.split(": ") for part in str(caught.value).split(": ", 1)[1].split("; "))
    assert faults == {
        "no output for": "cat.png, dog.png, img1.png",
        "no HR picture for": "img10.png",
        "more than one HR picture for": "sr_cat_dog.png (cat.png or dog.png)",
        "more than one output for": "twice.png (twice_a.png and twice_b.png)",
        "a size that cropping to x4 does not explain": "small.png (17x18 against 18x18 for small.png)",
    }


def test_either_side_may_be_cropped(paired):
    hr = {"a": (18, 19), "b": (18, 19), "c": (16, 16)}
    assert len(paired(hr, {"a": (18, 19), "b": (16, 16), "c": (18, 19)})) == 3


def test_other_scales_are_set_aside(paired):
    outputs = ["babyx2", "babyx4", "bird_2x", "bird_RCANx4"]
    assert paired(["baby", "bird"], outputs) == {"baby": "babyx4", "bird": "bird_RCANx4"}
    assert paired(["baby", "bird"], outputs, 2) == {"baby": "babyx2", "bird": "bird_2x"}
    with pytest.raises(InputError, match=r"another scale than --scale 3: babyx2\.png, babyx4\.png"):
        paired(["baby", "bird"], outputs, 3)


def test_litter_is_ignored(paired, tmp_path):
    (tmp_path / "sr").mkdir()
    for name in (".DS_Store", "._a.png", "Thumbs.db"):
        (tmp_path / "sr" / name).write_text("litter")
    assert paired(["a"], ["a"]) == {"a": "a"}


def test_only_some(paired):
    assert paired(["a", "a_b", "c"], ["a_x4", "a_b_x4", "d"], only=["a"]) == {"a": "a_x4"}
