"""Three commands as a researcher would script them, with BasicSR's functions and eager PyTorch, at x4.

Run as `python -m tests.benchmarks.by_hand score SR HR`, `… eval LR HR` or `… upscale LR OUT`.
"""

import sys
from pathlib import Path

import cv2

from tests.peers import calculate_psnr, calculate_ssim

SCALE = 4


def pictures(folder):
    for path in sorted(Path(folder).iterdir()):
        yield path.stem, cv2.imread(str(path))


def egan():
    import torch

    from bench.loading import find_method, load_model

    network = load_model(find_method("egan"), SCALE).network.eval().requires_grad_(False)

    def enlarge(bgr):
        lr = torch.from_numpy(bgr).flip(2).permute(2, 0, 1)[None].contiguous() / 255
        return (network(lr)[0].permute(1, 2, 0).flip(2).clamp(0, 1) * 255).round().byte().numpy()

    return enlarge


def print_scores(triples):
    print("image,psnr,ssim")
    for name, sr, hr in triples:
        scores = [metric(sr, hr, SCALE, test_y_channel=True) for metric in (calculate_psnr, calculate_ssim)]
        print(name, *scores, sep=",")


def score(outputs, folder):
    print_scores((name, cv2.imread(f"{outputs}/{name}.png"), hr) for name, hr in pictures(folder))


def evaluate(inputs, folder):
    """Like BasicSR's test script, it is given the LR pictures."""
    enlarge = egan()
    print_scores((name, enlarge(cv2.imread(f"{inputs}/{name}.png")), hr) for name, hr in pictures(folder))


def upscale(folder, out):
    enlarge = egan()
    Path(out).mkdir(exist_ok=True)
    for name, lr in pictures(folder):
        cv2.imwrite(f"{out}/{name}.png", enlarge(lr))


if __name__ == "__main__":
    {"score": score, "eval": evaluate, "upscale": upscale}[sys.argv[1]](*sys.argv[2:])
