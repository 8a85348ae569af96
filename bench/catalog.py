"""Short name -> import string. Built-in methods come in by the same door as a user's."""

from typing import NamedTuple


class Entry(NamedTuple):
    target: str
    summary: str


CATALOG = {
    "bicubic": Entry("baselines.bicubic:METHOD", "MATLAB's bicubic enlargement"),
    "srcnn": Entry("baselines.srcnn:RELEASED", "SRCNN 9-5-5, the authors' weights"),
    "vdsr": Entry("baselines.vdsr:RELEASED", "VDSR, the authors' weights"),
    "drrn": Entry("baselines.drrn:RELEASED", "DRRN B1U25, a third party's weights"),
    "srcnn@retrained": Entry("baselines.srcnn:RETRAINED", "SRCNN 9-5-5, our recipe"),
    "vdsr@retrained": Entry("baselines.vdsr:RETRAINED", "VDSR, our recipe"),
    "drrn@retrained": Entry("baselines.drrn:RETRAINED", "DRRN B1U9 with batch norm, our recipe"),
    "espcn": Entry("baselines.espcn:METHOD", "ESPCN"),
    "drcn": Entry("baselines.drcn:METHOD", "DRCN, reduced to 64 filters"),
    "srresnet": Entry("baselines.srgan:SRRESNET", "SRResNet, with a bicubic residual that its paper lacks"),
    "srgan": Entry("baselines.srgan:SRGAN", "SRResNet with adversarial and VGG losses"),
    "egan": Entry("egan:METHOD", "EGAN, ending on its paper's loss"),
    "egan@pretrain": Entry("egan:PRETRAINED", "The same before that stage, on a pixel loss alone"),
    "dualreg": Entry("baselines.dual_regression:METHOD", "The dual-regression U-Net"),
    "dualreg@gan": Entry("baselines.dual_regression:GAN", "The same, after perceptual fine-tuning"),
}


def own_name(name: str) -> str:
    """A user's name for their method, kept apart from the catalogue's."""
    return f"{name} (own)" if name.lower() in CATALOG else name
