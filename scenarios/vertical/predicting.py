"""Casts and plays a run with `--load`, then writes its predictions and scores them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import Abort, BadInput, Script, write_csv
from parties.psi.linkage import Linkage
from parties.tables.labels import label_key
from parties.vertical.labels import Classes, Labels
from parties.vertical.network import Matrix, softmax
from parties.vertical.objective import accuracy
from parties.vertical.owner import predicting_owner
from parties.vertical.plan import Rows
from parties.vertical.scientist import predicting_scientist
from scenarios.common.audit_scores import auc
from scenarios.common.keys import advice_on_keys
from scenarios.common.linkage_audit import LinkageAudit
from scenarios.common.true_links import TrueLinks
from scenarios.vertical import verdict
from scenarios.vertical.audit import Subject, audit_prediction, watch_prediction
from scenarios.vertical.casting import check_linkage, connect, linkage_result
from scenarios.vertical.data import Data
from scenarios.vertical.left_out import list_left_out
from scenarios.vertical.options import OwnerOptions
from scenarios.vertical.saved import SavedNetwork, ScientistsPart
from scenarios.vertical.scope import choose_scope


def predict(
    script: Script, data: Data, owners: OwnerOptions, loaded: SavedNetwork, audit: bool | None
) -> dict[str, Any]:
    links = TrueLinks({name: data.keys[name] for name in data.features})
    linkage = connect(script, owners, links)
    _cast(script, data, linkage, owners, loaded)
    of_linkage = LinkageAudit(linkage, links)
    if scope := choose_scope(
        script, audit, data, of_linkage, max(loaded.scientist.widths), epochs=1
    ):
        watch_prediction(script)

    outcome = script.play()

    part, keyed = loaded.scientist, data.keyed
    shared, outputs = outcome.honest["scientist"]
    is_linked = check_linkage(script, shared, outcome.adversaries, links)
    data = data.named_by(shared)
    if outputs.shape[1] != (len(part.classes) or 1):
        raise Abort("scientist's outputs are not those of the saved network")
    key, ids = (keyed.header, keyed.spell(shared)) if keyed else (["id"], zip(shared))
    rows = ([*own, *cells] for own, cells in zip(ids, _cells(outputs, part), strict=True))
    columns = [*key, "prediction", *(f"probability_{each}" for each in part.classes)]
    write_csv(script.out_dir / "predictions.csv", columns, rows)

    scored, labels = _scored_rows(shared, data.truth)
    if part.scale:
        scores = verdict.quantity_scores(part.scale.restore(outputs[scored]), labels)
    else:
        scores = _class_scores(outputs[scored], part.classes, labels)
    tables = {name: own for name, own in data.tables.items() if name in data.features}
    result = {"shared_count": len(shared), **scores, **linkage_result(data, shared, links)}
    if tables:
        result["left_out"] = list_left_out(script, tables, shared)
    if scope and is_linked:
        segments = dict(zip(data.features, loaded.owners, strict=True))
        subject = Subject(data, shared, segments, outcome.adversaries, scope)
        result |= audit_prediction(script, subject)
    are_few, advice = verdict.rests_on_few(data, len(labels)), advice_on_keys(tables, len(shared))
    verdict.conclude(script, result, len(labels), are_few, advice)
    return result


def _cast(
    script: Script, data: Data, linkage: Linkage, owners: OwnerOptions, loaded: SavedNetwork
) -> None:
    names = [[column.name for column in own.columns] for own in data.features.values()]
    if names != [[each.column for each in saved.encoder.encodings] for saved in loaded.owners]:
        raise BadInput("--load was trained on other columns. Give the same kind of data as then.")
    common = {"make_segment": owners.make_segment, "noise": owners.activation_noise}
    for (name, own), saved in zip(data.features.items(), loaded.owners, strict=True):
        segment = {"encodings": saved.encoder.encodings, "weights": saved.weights}
        keys = {"linkage": linkage, "else_ids": data.keys[name][1:]}
        script.party(name, predicting_owner, features=own, **keys, **segment, **common)
    widths = dict(zip(data.features, loaded.scientist.widths, strict=True))
    script.party("scientist", predicting_scientist, widths=widths, head=loaded.head)


def _cells(outputs: Matrix, part: ScientistsPart) -> Iterator[Sequence[object]]:
    """Each row's prediction, and for classes their probabilities."""
    if part.scale:
        yield from zip(part.scale.restore(outputs).tolist())
        return
    for guess, chances in zip(outputs.argmax(axis=1), softmax(outputs), strict=True):
        yield [part.classes[guess], *chances]


def _scored_rows(shared: list[str], truth: Labels | None) -> tuple[Rows, NDArray[Any]]:
    """The shared rows that are test rows with a label, and those labels. A class is its key."""
    if truth is None:
        return np.arange(0), np.zeros(0)
    places = {each: place for place, each in enumerate(shared)}
    rows = np.arange(len(truth.ids)) if truth.is_test is None else np.flatnonzero(truth.is_test)
    known = [row for row in rows.tolist() if truth.ids[row] in places]
    labels: NDArray[Any] = truth.values[known]
    if isinstance(truth, Classes):
        labels = np.array([*map(label_key, truth.classes)])[labels]
    return np.array([places[truth.ids[row]] for row in known], np.intp), labels


def _class_scores(logits: Matrix, classes: list[str], labels: NDArray[Any]) -> dict[str, Any]:
    keys = np.array([*map(label_key, classes)])
    has_auc = len(keys) == 2 and len(labels) > 0 and np.isin(labels, keys).all()
    return {
        "accuracy": accuracy(keys[logits.argmax(axis=1)], labels),
        "auc": auc(labels == keys[1], logits[:, 1] - logits[:, 0]) if has_auc else None,
        "majority_rate": verdict.majority_rate(labels),
        "accuracy_by_epoch": [],
        "accuracy_alone": {},
    }
