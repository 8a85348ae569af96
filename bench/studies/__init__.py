"""Ablation studies and their statistics."""

from pathlib import Path

SHIPPED = Path(__file__).with_name("shipped")


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))
