"""The part of the project's own record that can stand beside a user's results."""

from collections.abc import Sequence

from bench.report import rows
from bench.results import RECORD, Results, load


def beside_record(results: Sequence[Results]) -> list[Results]:
    """`results`, then the recorded cells of their protocol, pictures and scales that they do not repeat."""
    record = load(RECORD)
    peers = [one for one in results if one.provenance.protocol == record.provenance.protocol]
    wanted = {(c.dataset, c.scale, c.dataset_sha256) for one in peers for c in one.provenance.cells}
    recorded, scores = rows.cells_of(record), rows.scores_of(record)
    cells = {key for key, cell in recorded.items() if (*key[1:], cell.dataset_sha256) in wanted}
    timings = {key for key in rows.timing_keys(record) if key[:3] in cells}

    def same_model(peer: Results, key: tuple) -> bool:
        return rows.same_weights(*(rows.model_of(side, key[0], key[2]) for side in (peer, record)))

    for peer in peers:
        timings -= {key for key in rows.timing_keys(peer) if same_model(peer, key)}
        own = rows.scores_of(peer)
        cells -= {
            key
            for key, cell in rows.cells_of(peer).items()
            if key in cells
            and key in own
            and cell.dataset_sha256 == recorded[key].dataset_sha256
            and same_model(peer, key)
            and not rows.beyond_repeatable(rows.deviations(own[key], scores[key])).to_numpy().any()
        }
    return [*results, rows.select(record, cells, timings)] if cells or timings else list(results)
